package lease

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/binary"
	"log"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	"github.com/pkid-go/pkid/idtype/kind"
)

// writerEnv turns the test binary into one of the proof's processes, and names its issuer.
const writerEnv = "PKID_LEASE_PROOF_WRITER"

const proofRange = 200 * time.Millisecond

type fourWorkers struct{}

func (fourWorkers) Layout() kind.Layout { return layout(time.Millisecond, 41, 2, 12) }

// A writer's output is records of a tag and a big-endian int64.
const (
	tagGenerators = iota // the records that follow are from new generators
	tagSnowflake
	tagInteger

	recordSize = 9
)

// runWriter writes IDs to standard output until standard input ends. Each line of
// input is a duration by which to step the only clock that a generator reads.
func runWriter(dsn string) {
	var shift atomic.Int64
	shift.Store(int64(rand.N(12*time.Hour) - 6*time.Hour))
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			step, err := time.ParseDuration(lines.Text())
			if err != nil {
				log.Fatal(err)
			}
			shift.Add(int64(step))
		}
		os.Exit(0)
	}()
	start := time.Now()
	clock := withElapsed(func() time.Duration { return time.Since(start) + time.Duration(shift.Load()) })

	db, err := sql.Open("pgx", dsn)
	if err != nil {
		log.Fatal(err)
	}
	for {
		writeForAWhile(db, clock)
		time.Sleep(rand.N(100 * time.Millisecond))
	}
}

// writeForAWhile is one life of a pair of generators. Failing to get them is part
// of the proof: most of the time all numbers are taken.
func writeForAWhile(db *sql.DB, clock Option) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	flakes, err := Snowflake[fourWorkers](ctx, db, WithRange(proofRange), clock)
	if err != nil {
		return
	}
	defer func() { _ = flakes.Close() }()
	integers, err := Int64(ctx, db, WithBlockSize(500))
	if err != nil {
		return
	}
	defer func() { _ = integers.Close() }()

	// A life is counted in batches, so that a paused process has work left when it resumes.
	records := appendRecord(nil, tagGenerators, 0)
	for batches := 50 + rand.N(400); batches > 0; batches-- {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
		records = appendIDs(ctx, records, tagSnowflake, flakes, 300)
		records = appendIDs(ctx, records, tagInteger, integers, 20)
		cancel()
		if _, err := os.Stdout.Write(records); err != nil {
			log.Fatal(err)
		}
		records = records[:0]
		time.Sleep(2 * time.Millisecond)
	}
}

func appendIDs[K ~int64](ctx context.Context, records []byte, tag byte, g kind.Generator[K], n int) []byte {
	for range n {
		id, err := g.Next(ctx)
		if err != nil && ctx.Err() == nil {
			log.Fatal(err) // Next may only give up when its context does
		}
		if err != nil {
			break
		}
		records = appendRecord(records, tag, int64(id))
	}
	return records
}

func appendRecord(records []byte, tag byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(append(records, tag), uint64(n))
}
