package main

import (
	"context"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/idtype/kind"
)

// repeater is a generator that is broken on purpose: it gives each ID twice, as
// two machines started from one snapshot might.
type repeater struct {
	last  PaymentID
	calls int
}

func (r *repeater) Next(context.Context) (kind.UUIDv7, error) {
	if r.calls%2 == 0 {
		r.last = idtype.New[PaymentID]()
	}
	r.calls++
	return r.last.Raw(), nil
}
