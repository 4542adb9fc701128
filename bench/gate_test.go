package bench

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func failures(t *testing.T, err error) []string {
	t.Helper()
	gateErr, ok := errors.AsType[*GateError](err)
	if !ok {
		t.Fatalf("got %v, want a GateError", err)
	}
	return gateErr.Failures
}

// wantFailures checks that the failures start as want does, in that order.
func wantFailures(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("the failures are\n%s\nwant those that start with %q", strings.Join(got, "\n"), want)
	}
}

func TestGatesFailWhenAnOrderedGeneratorIsMadeRandom(t *testing.T) {
	t.Parallel()
	url := ownServer(t)
	s := settingsFor(100_000, "uuidv7", "uuidv4")
	s.Checkpoints = 10
	baseline := mustRun(t, url, s, WithCheck())

	p, err := newPlan(s, []Option{WithCheck(), WithBaseline(baseline, 5)})
	if err != nil {
		t.Fatal(err)
	}
	p.keys[0].generator = p.keys[1].generator
	report, err := p.run(t.Context(), url)
	wantFailures(t, failures(t, err),
		// The check, then the baseline. Neither blames uuidv4, which has not changed.
		"uuidv7: leaf density", "uuidv7: fragmentation", "uuidv7: WAL", "uuidv7: full-page images",
		"uuidv7: index MB", "uuidv7: leaf density", "uuidv7: fragmentation", "uuidv7: WAL", "uuidv7: full-page images")

	before, after := baseline.Results[1], report.Results[1]
	if before.IndexBytes != after.IndexBytes || *before.LeafDensity != *after.LeafDensity {
		t.Errorf("one seed gave %d bytes at %v%%, and then %d at %v%%", before.IndexBytes, *before.LeafDensity, after.IndexBytes, *after.LeafDensity)
	}
}

func TestBaselineComparesCountersOnly(t *testing.T) {
	baseline := savedReport(t)
	for name, c := range map[string]struct {
		change func(*Result)
		want   []string
	}{
		"the same":           {func(*Result) {}, nil},
		"far slower":         {func(r *Result) { r.RowsPerSecond, r.LookupsPerSecond, r.RecentRangesPerSecond = 1, 1, 1 }, nil},
		"better":             {func(r *Result) { r.IndexBytes, r.LeafDensity, r.WALBytes = 1, new(99.0), new(int64(1)) }, nil},
		"index 4% larger":    {func(r *Result) { r.IndexBytes += r.IndexBytes * 4 / 100 }, nil},
		"index 6% larger":    {func(r *Result) { r.IndexBytes += r.IndexBytes * 6 / 100 }, []string{"bigint: index MB"}},
		"table 6% larger":    {func(r *Result) { r.TableBytes += r.TableBytes * 6 / 100 }, []string{"bigint: table MB"}},
		"9% more WAL":        {func(r *Result) { *r.WALBytes += *r.WALBytes * 9 / 100 }, nil},
		"11% more WAL":       {func(r *Result) { *r.WALBytes += *r.WALBytes * 11 / 100 }, []string{"bigint: WAL MB"}},
		"a few more images":  {func(r *Result) { *r.FullPageImages += 30 }, nil},
		"6 points less full": {func(r *Result) { *r.LeafDensity -= 6 }, []string{"bigint: leaf density % is 83.83; the baseline's 89.83 needs at least 84.83"}},
		"not measured":       {func(r *Result) { r.LeafDensity = nil }, []string{"bigint: leaf density % is unavailable"}},
	} {
		t.Run(name, func(t *testing.T) {
			report := savedReport(t)
			c.change(&report.Results[0])
			wantFailures(t, compare(report, baseline, 5), c.want...)
		})
	}
}

func TestTheCheckDoesNotPassWhatItCannotSee(t *testing.T) {
	report := savedReport(t)
	keys, err := findKeys(report.Settings.Keys)
	if err != nil {
		t.Fatal(err)
	}
	wantFailures(t, check(report, keys))
	for i := range report.Results {
		report.Results[i].WALBytes = nil
	}
	wantFailures(t, check(report, keys), "uuidv7: WAL MB is unavailable")
}
