package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype"
)

// makeRows runs through the whole workload of s's first key, and returns its last batch.
func makeRows(t *testing.T, s Settings) (w *workload, values []any) {
	t.Helper()
	s, keys, err := s.normalize()
	if err == nil {
		w, err = newWorkload(keys[0], s)
	}
	for err == nil && w.made < s.Rows {
		values, err = w.fill(t.Context(), values[:0], s.Batch)
	}
	if err != nil {
		t.Fatal(err)
	}
	return w, values
}

func TestTheSeedDecidesTheKeys(t *testing.T) {
	for _, name := range Keys()[2:] { // past the serials
		s := settingsFor(1000, name)
		s.Generators = 3
		_, first := makeRows(t, s)
		_, again := makeRows(t, s)
		s.Seed++
		_, other := makeRows(t, s)
		if !slices.Equal(first, again) || slices.Equal(first, other) {
			t.Errorf("%s: equal for one seed: %v; for two: %v", name, slices.Equal(first, again), slices.Equal(first, other))
		}
	}
}

func TestClocksFollowRateAndSkew(t *testing.T) {
	s := settingsFor(1000, "ulid")
	s.Generators, s.Rate, s.Skew = 3, 10, time.Minute
	w, values := makeRows(t, s)
	if got := w.now.Sub(time.Unix(clockStart, 0)); got != 99900*time.Millisecond {
		t.Errorf("the last row is at %v", got)
	}
	ahead := map[time.Duration]int{}
	for row := range slices.Chunk(values, 2) {
		inKey, _ := row[0].(idtype.ULID[entity]).Time()
		ahead[inKey.Sub(row[1].(time.Time))]++
	}
	if len(ahead) != 3 || min(ahead[0], ahead[30*time.Second], ahead[time.Minute]) < 250 {
		t.Errorf("rows by how far their key is ahead: %v", ahead)
	}
}

func TestTheHighestRateNeverWaitsForTheVirtualClock(t *testing.T) {
	s := settingsFor(20_000, "snowflake")
	s.Rate = maxRate
	if w, _ := makeRows(t, s); w.made != s.Rows {
		t.Errorf("made %d rows", w.made)
	}
}

func TestWhatIsKeptDoesNotGrowWithTheRows(t *testing.T) {
	for _, rows := range []int{20_000, 1_000_000} {
		w, values := makeRows(t, settingsFor(rows, "bigint"))
		if len(w.sampled) != sampledKeys || len(w.recent) != recentKeys || len(values) != w.settings.Batch {
			t.Errorf("%d rows: kept %d, %d and %d values", rows, len(w.sampled), len(w.recent), len(values))
		}
	}
}
