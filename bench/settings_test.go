package bench

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestNamesAreReadAsPeopleTypeThem(t *testing.T) {
	s := settingsFor(1000, " UUIDv7", "BigSerial", "", "uuidv7", "ulid-bytea\r\n")
	s.Method = "INSERT"
	s, _, err := s.normalize()
	if want := []string{"uuidv7", "bigint", "ulid-bytes"}; err != nil || !slices.Equal(s.Keys, want) || s.Method != "insert" {
		t.Errorf("got %q, %q, %v", s.Keys, s.Method, err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*Settings){
		`unknown key "uuid"; the keys are int,`: func(s *Settings) { s.Keys = []string{"uuid"} },
		"keys is empty":                         func(s *Settings) { s.Keys = []string{""} },
		"rows is 99; want 100 to":               func(s *Settings) { s.Rows = 99 },
		"generators is 1025":                    func(s *Settings) { s.Generators = 1025 },
		"connections is 0":                      func(s *Settings) { s.Connections = 0 },
		"batch is 40000; want 1 to 32767":       func(s *Settings) { s.Method, s.Batch = "insert", 40_000 },
		"batch is 40000; want 1 to 10000":       func(s *Settings) { s.Connections, s.Batch = 100, 40_000 },
		"checkpoints is 101; want 0 to 100":     func(s *Settings) { s.Rows, s.Checkpoints = 100, 101 },
		"repeats is -1":                         func(s *Settings) { s.Repeats = -1 },
		`method is "upsert"`:                    func(s *Settings) { s.Method = "upsert" },
		"rate is NaN":                           func(s *Settings) { s.Rate = math.NaN() },
		"over 50 years":                         func(s *Settings) { s.Rate = 1e-6 },
		"skew is -1s":                           func(s *Settings) { s.Skew = -time.Second },
		"two or more generators":                func(s *Settings) { s.Skew = time.Second },
	} {
		s := DefaultSettings()
		change(&s)
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	baseline := savedReport(t)
	otherKey, otherRows := baseline.Settings, baseline.Settings
	otherKey.Keys, otherRows.Rows = []string{"uuidv1"}, 500
	for want, err := range map[string]error{
		"WithBaseline is given twice":                 baseline.Settings.Validate(Option{}, WithBaseline(baseline, 5), WithBaseline(baseline, 5)),
		"WithProgress":                                DefaultSettings().Validate(WithProgress(nil)),
		"WithBaseline":                                DefaultSettings().Validate(WithBaseline(nil, 5)),
		"tolerance is -1":                             baseline.Settings.Validate(WithBaseline(baseline, -1)),
		"no result for uuidv1":                        otherKey.Validate(WithBaseline(baseline, 5)),
		"rows is 500 here and 100000 in the baseline": otherRows.Validate(WithBaseline(baseline, 5)),
		"the check needs 100000 rows":                 otherRows.Validate(WithCheck()),
		"the check needs a time-ordered key":          otherKey.Validate(WithCheck()),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
