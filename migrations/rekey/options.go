package rekey

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/pkid-go/pkid/migrations/rekey/internal/sqltext"
)

// Target is what the key becomes.
type Target string

// The targets. All but Bigint are stored in a uuid column.
const (
	UUIDv7 Target = "uuidv7" // new IDs for an integer key
	ULID   Target = "ulid"   // new IDs for an integer key, or the same IDs for a key of ULID text
	UUIDv4 Target = "uuidv4" // new IDs for an integer key
	Bigint Target = "bigint" // the same numbers, for a smallint or integer key
	UUID   Target = "uuid"   // the same IDs, for a key of UUID or ULID text
)

func (t Target) check() error {
	if !slices.Contains([]Target{UUIDv7, ULID, UUIDv4, Bigint, UUID}, t) {
		return fmt.Errorf("rekey: unknown target %q: choose uuidv7, ulid, uuidv4, bigint or uuid", string(t))
	}
	return nil
}

// Progress tells how far a phase has got.
type Progress struct {
	Step        string // what is being done
	Number      int    // of this step in the phase, from 1
	Steps       int    // in the phase
	Rows        int64  // filled by this step so far, in a backfill
	Page, Pages int64  // where a backfill is in its table; 0 in other steps
}

// Option configures a call. One that belongs to another phase is refused;
// [Plan] takes them all.
type Option func(*settings) error

type settings struct {
	call string

	timeColumn, column, suffix string
	publicID                   bool
	batchSize                  int
	pause                      time.Duration

	confirmed, mapping, oldNames bool

	lockTimeout time.Duration
	logger      *slog.Logger
	progress    func(Progress)
}

func newSettings(call string, options []Option) (*settings, error) {
	s := &settings{
		call: call, batchSize: 1000, lockTimeout: 50 * time.Millisecond,
		logger: slog.New(slog.DiscardHandler), progress: func(Progress) {},
	}
	for _, apply := range options {
		if err := apply(s); err != nil {
			return nil, err
		}
	}
	if s.publicID && (s.mapping || s.oldNames) {
		return nil, errors.New("rekey: WithPublicID keeps the old key, so WithMapping and WithOldNames do not go with it")
	}
	return s, nil
}

// option makes an Option for one call, or for all if call is "".
func option(name, call string, valid bool, want string, set func(*settings)) Option {
	return func(s *settings) error {
		if call != "" && s.call != call && s.call != "Plan" {
			return fmt.Errorf("rekey: %s is an option of %s, not of %s", name, call, s.call)
		}
		if !valid {
			return fmt.Errorf("rekey: %s needs %s", name, want)
		}
		set(s)
		return nil
	}
}

func validName(name string, limit int) bool {
	return name != "" && len(name) <= limit && !strings.ContainsRune(name, 0)
}

// WithTimeColumn makes the UUIDv7s or ULIDs that [Expand] assigns carry the
// time in this column. A timestamp without time zone, or a date, is read as UTC.
// Without it, existing rows carry the time at which the change began.
func WithTimeColumn(name string) Option {
	return option("WithTimeColumn", "Expand", validName(name, sqltext.MaxName), "a column name of 1 to 63 bytes",
		func(s *settings) { s.timeColumn = name })
}

// WithPublicID makes [Expand] stop at a unique, filled column beside the integer
// key, named public_id by default. No other table is touched. A later Expand
// without this option goes on to make that column the key.
func WithPublicID() Option {
	return option("WithPublicID", "Expand", true, "", func(s *settings) { s.publicID = true })
}

// WithColumn names the new key column that [Expand] adds to the table itself.
func WithColumn(name string) Option {
	return option("WithColumn", "Expand", validName(name, sqltext.MaxName), "a column name of 1 to 63 bytes",
		func(s *settings) { s.column = name })
}

// WithSuffix sets what [Expand] appends to an old column's name to name the new
// one. The default is _uuid, _ulid or _bigint, after the target.
func WithSuffix(suffix string) Option {
	return option("WithSuffix", "Expand", validName(suffix, 32), "a suffix of 1 to 32 bytes",
		func(s *settings) { s.suffix = suffix })
}

// WithBatchSize sets how many rows [Expand] fills, and so locks, at a time. The default is 1,000.
func WithBatchSize(rows int) Option {
	return option("WithBatchSize", "Expand", rows >= 1 && rows <= 1_000_000, "a batch size from 1 to 1,000,000 rows",
		func(s *settings) { s.batchSize = rows })
}

// WithPause throttles [Expand]: it rests this long after each batch.
func WithPause(pause time.Duration) Option {
	return option("WithPause", "Expand", pause >= 0, "a pause that is not negative", func(s *settings) { s.pause = pause })
}

// WithConfirmation lets [Contract] drop the old columns.
func WithConfirmation() Option {
	return option("WithConfirmation", "Contract", true, "", func(s *settings) { s.confirmed = true })
}

// WithMapping makes [Contract] keep each old key and its new one in a table
// named after the changed one: orders_key_map (old_key, new_key).
func WithMapping() Option {
	return option("WithMapping", "Contract", true, "", func(s *settings) { s.mapping = true })
}

// WithOldNames makes [Contract] give the new columns the old names, which breaks
// code that uses the new names. It also works on a change that is already contracted.
func WithOldNames() Option {
	return option("WithOldNames", "Contract", true, "", func(s *settings) { s.oldNames = true })
}

// WithLockTimeout sets how long a step may keep writers waiting while it asks
// for its locks, before it backs off and tries again. The default is 50 ms. It
// must be below the server's deadlock_timeout.
func WithLockTimeout(timeout time.Duration) Option {
	return option("WithLockTimeout", "", timeout >= time.Millisecond, "a lock timeout of at least 1ms",
		func(s *settings) { s.lockTimeout = timeout })
}

// WithLogger logs finished steps at the Info level, and waits and warnings at Warn.
func WithLogger(logger *slog.Logger) Option {
	return option("WithLogger", "", logger != nil, "a logger", func(s *settings) { s.logger = logger })
}

// WithProgress calls report before each step and after each batch, with no table locked.
func WithProgress(report func(Progress)) Option {
	return option("WithProgress", "", report != nil, "a function", func(s *settings) { s.progress = report })
}
