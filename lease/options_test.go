package lease

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

type (
	workerless struct{}
	tooWide    struct{}
)

func (workerless) Layout() kind.Layout {
	return kind.Layout{Fields: []kind.Field{{Role: kind.Time, Bits: 43}, {Role: kind.Sequence, Bits: 20}}}
}

func (tooWide) Layout() kind.Layout { return layout(0, 42, 10, 12) }

func TestBadArguments(t *testing.T) {
	flake := func(options ...Option) error {
		_, err := Snowflake[kind.Twitter](t.Context(), nil, options...)
		return err
	}
	integer := func(options ...Option) error {
		_, err := Int64(t.Context(), nil, options...)
		return err
	}
	_, noWorker := Snowflake[workerless](t.Context(), nil)
	_, refused := Snowflake[tooWide](t.Context(), nil)
	for want, err := range map[string]error{
		"the *sql.DB is nil":                      flake(Option{}),
		"WithNamespace: the name is empty":        flake(WithNamespace("")),
		"WithNamespace: the name has 201 bytes":   flake(WithNamespace(strings.Repeat("n", 201))),
		`WithNamespace: "orders\r" must`:          flake(WithNamespace("orders\r")),
		`WithNamespace: " orders" must`:           integer(WithNamespace(" orders")),
		"WithRange is given twice":                flake(WithRange(time.Hour), WithRange(time.Minute)),
		"WithLogger: the logger is nil":           integer(WithLogger(nil)),
		"WithRange: 30ns is outside":              flake(WithRange(30)),
		"WithRange: 25h0m0s is outside":           flake(WithRange(25 * time.Hour)),
		"WithWorkers: 5 to 4":                     flake(WithWorkers(5, 4)),
		"WithWorkers: -1 to 4":                    flake(WithWorkers(-1, 4)),
		"WithWorkers: 1024 is above":              flake(WithWorkers(0, 1024)),
		"WithRange applies only to lease.Snow":    integer(WithRange(time.Minute)),
		"WithMax applies only to lease.Int64":     flake(WithMax(5)),
		"WithBlockSize: 0 is not positive":        integer(WithBlockSize(0)),
		"WithStartAbove: -1 is negative":          integer(WithStartAbove(-1)),
		"WithMax: 0 is not positive":              integer(WithMax(0)),
		"WithStartAbove(32767) leaves no integer": integer(WithStartAbove(math.MaxInt16), WithMax(math.MaxInt16)),
		"the layout has no worker field":          noWorker,
		"64 bits, but a positive BIGINT holds 63": refused,
	} {
		wantError(t, err, nil, want)
	}
}
