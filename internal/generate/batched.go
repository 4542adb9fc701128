package generate

import (
	"context"
	"crypto/rand"
	"sync"
	"unsafe"

	"github.com/pkid-go/pkid/internal/format"
)

// batched is drawn for a UUID without time, from crypto/rand. As nothing in such
// an ID depends on when it is asked for, a buffer of them is finished in one
// loop, and each call only copies one.
type batched struct {
	random, fixed format.Bits

	mu    sync.Mutex
	left  int
	ready [bufferSize / 16][16]byte
}

func newBatched(spec *format.Spec) *batched {
	return &batched{random: spec.Mask(format.Random), fixed: spec.FixedBits}
}

func (g *batched) Next(context.Context) (format.Bits, error) {
	var id [16]byte
	g.fill(&id)
	return format.Load(&id), nil
}

func (g *batched) fill(dst *[16]byte) {
	g.mu.Lock()
	if g.left == 0 {
		g.refill()
	}
	g.left--
	*dst = g.ready[g.left]
	g.mu.Unlock()
}

func (g *batched) refill() {
	_, _ = rand.Read(unsafe.Slice(&g.ready[0][0], bufferSize)) // it never fails
	for i := range g.ready {
		format.Store(&g.ready[i], format.Load(&g.ready[i]).And(g.random).Or(g.fixed))
	}
	g.left = len(g.ready)
}
