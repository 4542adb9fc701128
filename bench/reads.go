package bench

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// rangeRows is the length of a recent range.
const rangeRows = 100

// read times queries on one connection, each for rows not asked for before. The
// recent ranges come first, while the buffers hold what the inserts left there.
func (t *trial) read(ctx context.Context) error {
	// The table has no statistics, and a small one would be read whole.
	err := t.db.exec(ctx, "BEGIN; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off")
	if err != nil {
		return err
	}
	condition, ranges := t.recentRanges()
	if t.result.RecentRangesPerSecond, err = t.timeQueries(ctx, condition, ranges, rangeRows); err != nil {
		return err
	}
	if t.result.LookupsPerSecond, err = t.timeQueries(ctx, "id = $1", t.workload.sampled, 1); err != nil {
		return err
	}
	return t.db.exec(ctx, "COMMIT")
}

// recentRanges returns a condition, and its arguments, for runs of new rows. An
// ordered key has them side by side. Any other has to name each row.
func (t *trial) recentRanges() (condition string, args []any) {
	recent := t.workload.recent
	for window := range slices.Chunk(recent[len(recent)%rangeRows:], rangeRows) {
		if t.key.ordered {
			args = append(args, window[0])
			continue
		}
		// pgx needs a slice of the ID type to encode an array in every query mode.
		list := reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(window[0])), 0, rangeRows)
		for _, id := range window {
			list = reflect.Append(list, reflect.ValueOf(id))
		}
		args = append(args, list.Interface())
	}
	if t.key.ordered {
		return fmt.Sprintf("id >= $1 ORDER BY id LIMIT %d", rangeRows), args
	}
	return "id = ANY($1)", args
}

// timeQueries returns the queries a second. Each must find from 1 to most rows:
// a range from a generator whose clock is ahead may reach the end of the index.
func (t *trial) timeQueries(ctx context.Context, condition string, args []any, most int64) (float64, error) {
	t.workload.random.Shuffle(len(args), func(i, j int) { args[i], args[j] = args[j], args[i] })
	sql := "SELECT id, created_at FROM " + t.table.Sanitize() + " WHERE " + condition
	began := time.Now()
	for _, arg := range args {
		tag, err := t.db.conns[0].Exec(ctx, sql, arg)
		if err != nil {
			return 0, err
		}
		if found := tag.RowsAffected(); found < 1 || found > most {
			return 0, fmt.Errorf("reading back %s found %d rows", condition, found)
		}
	}
	return perSecond(len(args), time.Since(began)), nil
}
