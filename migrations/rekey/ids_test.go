package rekey_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/migrations/rekey"
)

const idMillis = `('x' || left(replace(id_new::text, '-', ''), 12))::bit(48)::bigint`

func TestOrderedIDsKeepTheOldOrder(t *testing.T) {
	d := newDB(t, "")
	for _, keys := range []string{
		"int USING -2147483648, 2147483647", "smallint USING -32768, 32767", "bigint USING 900, 901", "bigint USING -9223372036854775808, 9223372036854775807",
	} {
		typ, extremes, _ := strings.Cut(keys, " USING ")
		for to, options := range map[rekey.Target][]rekey.Option{rekey.UUIDv7: nil, rekey.ULID: {rekey.WithTimeColumn("at")}} {
			d.exec("CREATE TABLE t (id " + typ + ` PRIMARY KEY, at timestamp DEFAULT '2024-05-06 07:08:09.010');
				INSERT INTO t SELECT n FROM (SELECT generate_series(-300, 300) UNION SELECT unnest(ARRAY[` + extremes + `])) keys (n) ORDER BY md5(n::text)`)
			// Some rows are filled by the trigger instead of the backfill.
			d.expand("t", to, append(options, rekey.WithSuffix("_new"), rekey.WithBatchSize(70),
				before("backfill", func() { d.exec("UPDATE t SET at = at WHERE id % 7 = 0") }))...)
			if to == rekey.ULID {
				d.exec("INSERT INTO t SELECT generate_series(500, 400, -1)")
			}
			d.want("SELECT id FROM t ORDER BY id_new", d.text("SELECT id FROM t ORDER BY id"))
			d.want("SELECT count(DISTINCT "+idMillis+") FROM t", "1")
			d.abort("t")
			d.exec("DROP TABLE t")
		}
	}
}

func TestIDsDoNotShowTheOldKey(t *testing.T) {
	d := newDB(t, `CREATE TABLE t (id int PRIMARY KEY, at timestamptz);
		INSERT INTO t SELECT n, timestamptz '2024-01-01Z' + greatest(n - 500, 0) * interval '1 second' FROM generate_series(1, 1000) n`)
	const tail = `('x' || right(id_new::text, 8))::bit(32)::bigint`
	var seen []string
	for range 2 {
		d.expand("t", rekey.UUIDv7, rekey.WithSuffix("_new"), rekey.WithTimeColumn("at"))
		// Neighbours in one millisecond are no fixed step apart, and across milliseconds the bits say nothing of order.
		d.want("SELECT count(DISTINCT step) > 490 FROM (SELECT "+tail+" - lag("+tail+") OVER (ORDER BY id) FROM t WHERE id <= 500) steps (step)", "t")
		d.want("SELECT abs(corr(id, ('x' || substr(id_new::text, 16, 3))::bit(12)::int)) < 0.3 FROM t WHERE id > 500", "t")
		seen = append(seen, d.text("SELECT left(id_new::text, 28) FROM t WHERE id = 1"))
		d.abort("t")
	}
	if seen[0] == seen[1] {
		t.Errorf("two changes both gave the first row %s", seen[0])
	}
}

func TestIDsCarryTheTimeColumn(t *testing.T) {
	d := newDB(t, `CREATE TABLE t (id int PRIMARY KEY, at timestamptz);
		INSERT INTO t VALUES (1, '2022-03-31 17:23:55.9996+02'), (2, '1969-07-20Z'), (3, '-infinity'), (4, NULL), (5, 'infinity'), (6, '20000-01-01Z')`)
	options := []rekey.Option{rekey.WithSuffix("_new"), rekey.WithTimeColumn("at")}
	report, err := rekey.Plan(t.Context(), d.config, "t", rekey.UUIDv7, options...)
	d.ok(err)
	if got := report.Warnings[0] + report.Warnings[1]; !strings.Contains(got, "before 1970 in 2 rows") || !strings.Contains(got, "10889 in 3 rows") {
		t.Errorf("warnings: %s", got)
	}
	const now = "floor(extract(epoch FROM clock_timestamp()) * 1000)"
	began := d.text("SELECT " + now + " - 1")
	d.expand("t", rekey.UUIDv7, options...)
	id, err := idtype.Parse[idtype.UUIDv7[struct{}]](d.text("SELECT id_new FROM t WHERE id = 1"))
	d.ok(err)
	if at, ok := id.Time(); !ok || !at.Equal(time.Date(2022, 3, 31, 15, 23, 55, 999e6, time.UTC)) {
		t.Errorf("%s carries %v", id, at)
	}
	d.want("SELECT id FROM t WHERE "+idMillis+" = 0 ORDER BY id_new", "2\n3")
	d.want("SELECT id FROM t WHERE "+idMillis+" BETWEEN "+began+" AND "+now+" ORDER BY id_new", "4\n5\n6")
}
