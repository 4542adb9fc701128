package speed

import (
	"runtime"
	"testing"

	gofrs "github.com/gofrs/uuid/v5"
	google "github.com/google/uuid"
	"github.com/oklog/ulid/v2"
	"github.com/rs/xid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/pkid-go/pkid/idtype"
)

type (
	plain    struct{}
	prefixed struct{}
)

func (prefixed) IDPrefix() string { return "usr" }

func BenchmarkNew(b *testing.B) {
	google.EnableRandPool()
	defer google.DisableRandPool()
	for _, c := range generators() {
		b.Run(c.name, func(b *testing.B) { race(b, c.ours, c.peers...) })
	}
}

func BenchmarkNewParallel(b *testing.B) {
	google.EnableRandPool()
	defer google.DisableRandPool()
	for _, c := range generators() {
		for i := range c.peers {
			c.peers[i].run = inParallel(c.peers[i].run)
		}
		b.Run(c.name, func(b *testing.B) { raceBy(b, wallClock(), 5*roundSize, inParallel(c.ours), c.peers...) })
	}
}

type generatorRace struct {
	name  string
	ours  func(n int)
	peers []contender
}

// The results go to KeepAlive and not to a variable, which goroutines would share.
func generators() []generatorRace {
	oklog := contender{"oklog", func(n int) {
		for range n {
			runtime.KeepAlive(ulid.Make())
		}
	}}
	return []generatorRace{
		{"UUIDv7", func(n int) {
			for range n {
				runtime.KeepAlive(idtype.New[idtype.UUIDv7[plain]]())
			}
		}, []contender{{"google", func(n int) {
			for range n {
				runtime.KeepAlive(google.Must(google.NewV7()))
			}
		}}, {"gofrs", func(n int) {
			for range n {
				runtime.KeepAlive(gofrs.Must(gofrs.NewV7()))
			}
		}}}},
		{"ULID", func(n int) {
			for range n {
				runtime.KeepAlive(idtype.New[idtype.ULID[plain]]())
			}
		}, []contender{oklog}},
		{"PrefixedULID", func(n int) {
			for range n {
				runtime.KeepAlive(idtype.New[idtype.ULID[prefixed]]())
			}
		}, []contender{oklog}},
		{"UUIDv4", func(n int) {
			for range n {
				runtime.KeepAlive(idtype.New[idtype.UUIDv4[plain]]())
			}
		}, []contender{{"google", func(n int) {
			for range n {
				runtime.KeepAlive(google.New())
			}
		}}}},
		{"ObjectID", func(n int) {
			for range n {
				runtime.KeepAlive(idtype.New[idtype.ObjectID[plain]]())
			}
		}, []contender{{"mongo", func(n int) {
			for range n {
				runtime.KeepAlive(bson.NewObjectID())
			}
		}}, {"xid", func(n int) {
			for range n {
				runtime.KeepAlive(xid.New())
			}
		}}}},
	}
}
