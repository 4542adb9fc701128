//go:build unix

package speed

import (
	"testing"

	google "github.com/google/uuid"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/pkid-go/pkid/gormtype"
	"github.com/pkid-go/pkid/idtype"
	"github.com/pkid-go/pkid/internal/pgtest"
)

type typedRow struct {
	ID   idtype.UUIDv7[typedRow]
	Name string
}

type hookedRow struct {
	ID   google.UUID `gorm:"type:uuid"`
	Name string
}

func (r *hookedRow) BeforeCreate(*gorm.DB) (err error) {
	r.ID, err = google.NewV7()
	return err
}

func creator[M any](b *testing.B, batch int, plugins ...gorm.Plugin) func(n int) {
	db := must(gorm.Open(postgres.Open(pgtest.URL(b))))
	b.Cleanup(func() { _ = must(db.DB()).Close() })
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, plugin := range plugins {
		check(db.Use(plugin))
	}
	check(db.AutoMigrate(new(M)))
	return func(n int) {
		for range n / batch {
			if batch == 1 {
				check(db.Create(new(M)).Error)
				continue
			}
			rows := make([]M, batch)
			check(db.Create(&rows).Error)
		}
	}
}

// BenchmarkCreate reports the elapsed time per row. The server is on loopback and
// does not wait for its disk, which makes the client's share as large as it gets.
func BenchmarkCreate(b *testing.B) {
	google.EnableRandPool()
	defer google.DisableRandPool()
	b.Run("One", func(b *testing.B) {
		raceBy(b, wallClock(), 50, creator[typedRow](b, 1, gormtype.New()), contender{"google", creator[hookedRow](b, 1)})
	})
	b.Run("Hundred", func(b *testing.B) {
		raceBy(b, wallClock(), 1000, creator[typedRow](b, 100, gormtype.New()), contender{"google", creator[hookedRow](b, 100)})
	})
}
