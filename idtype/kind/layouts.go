package kind

import "time"

// Twitter is the original Snowflake layout: 41 bits of milliseconds since
// 2010-11-04, 5 of "datacenter", 5 of "machine" and 12 of sequence. It lasts
// until 2080.
type Twitter struct{}

// Layout implements [Layouter].
func (Twitter) Layout() Layout {
	return Layout{
		Epoch:  time.UnixMilli(1288834974657),
		Fields: []Field{{Time, 41, ""}, {Worker, 5, "datacenter"}, {Worker, 5, "machine"}, {Sequence, 12, ""}},
	}
}

// Discord has milliseconds since 2015, 5 bits of "worker", 5 of "process" and 12
// of sequence. Of its 42 time bits a positive BIGINT holds 41, which last until 2084.
type Discord struct{}

// Layout implements [Layouter].
func (Discord) Layout() Layout {
	return Layout{
		Epoch:  time.UnixMilli(1420070400000),
		Fields: []Field{{Time, 41, ""}, {Worker, 5, "worker"}, {Worker, 5, "process"}, {Sequence, 12, ""}},
	}
}

// Instagram has milliseconds since 2011-08-24, 13 bits of "shard" and 10 of
// sequence. Of its 41 time bits a positive BIGINT holds 40, which last 34.8 years,
// until 2046. For new data, copy the layout and set a later epoch.
type Instagram struct{}

// Layout implements [Layouter].
func (Instagram) Layout() Layout {
	return Layout{
		Epoch:  time.UnixMilli(1314220021721),
		Fields: []Field{{Time, 40, ""}, {Worker, 13, "shard"}, {Sequence, 10, ""}},
	}
}

// Sonyflake has 39 bits of 10 ms since 2014-09-01, 8 of sequence and 16 of
// "machine". It lasts 174 years.
type Sonyflake struct{}

// Layout implements [Layouter].
func (Sonyflake) Layout() Layout {
	return Layout{
		Epoch:  time.Date(2014, time.September, 1, 0, 0, 0, 0, time.UTC),
		Tick:   10 * time.Millisecond,
		Fields: []Field{{Time, 39, ""}, {Sequence, 8, ""}, {Worker, 16, "machine"}},
	}
}

// SonyflakeV2 is [Sonyflake] with the epoch of that library's version 2, 2025-01-01.
type SonyflakeV2 struct{}

// Layout implements [Layouter].
func (SonyflakeV2) Layout() Layout {
	l := Sonyflake{}.Layout()
	l.Epoch = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	return l
}
