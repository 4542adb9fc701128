package rekey_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const writers = 4

// row is what a writer believes of one row. The version counts its updates, as the touch trigger does.
type row struct {
	gone    bool
	parent  int // 0 is NULL
	version int
}

// load is an application of several writers. Each keeps to its own rows, so its
// record is exact, and any deadlock or error is the change's fault.
type load struct {
	*db

	newCode atomic.Int32 // how many writers use the new columns
	gate    sync.RWMutex
	stall   atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
	writers [writers]*writer
}

// writer holds row n at index (n-1)/writers of each slice.
type writer struct {
	number                  int
	conn                    *pgx.Conn
	random                  *rand.Rand
	accounts, orders, notes []row
	children                map[int][]int // indexes that were ever moved to an account
	writes                  atomic.Int64
}

func (w *writer) n(index int) int { return index*writers + w.number + 1 }

func startLoad(d *db, rows int) *load {
	l := &load{db: d}
	for number := range writers {
		// Statements are prepared, as an application's are.
		conn, err := pgx.Connect(d.Context(), d.url)
		d.ok(err)
		w := &writer{number: number, conn: conn, random: rand.New(rand.NewPCG(1, uint64(number))), children: map[int][]int{}}
		for range rows / writers {
			w.record()
		}
		l.writers[number] = w
		l.running.Go(func() { l.run(w) })
	}
	d.Cleanup(func() { l.stop() })
	return l
}

func (w *writer) record() {
	n := w.n(len(w.accounts))
	w.accounts, w.orders, w.notes = append(w.accounts, row{}), append(w.orders, row{parent: n}), append(w.notes, row{parent: n})
}

func (l *load) run(w *writer) {
	ctx := context.Background()
	defer w.conn.Close(ctx)
	for !l.stopped.Load() {
		began := time.Now()
		l.gate.RLock()
		suffix := ""
		if w.number < int(l.newCode.Load()) {
			suffix = "_uuid"
		}
		err := w.write(ctx, strings.NewReplacer("@", suffix))
		l.gate.RUnlock()
		if err != nil {
			l.Errorf("writer %d: %v", w.number, err)
			l.stopped.Store(true)
		}
		for took := int64(time.Since(began)); ; {
			if longest := l.stall.Load(); took <= longest || l.stall.CompareAndSwap(longest, took) {
				break
			}
		}
		w.writes.Add(1)
		time.Sleep(5 * time.Millisecond)
	}
}

func (w *writer) pick(rows []row) int {
	for {
		if index := w.random.IntN(len(rows)); !rows[index].gone {
			return index
		}
	}
}

// write does one transaction. In its SQL, @ is the suffix of the columns in use.
func (w *writer) write(ctx context.Context, code *strings.Replacer) error {
	return pgx.BeginFunc(ctx, w.conn, func(tx pgx.Tx) (err error) {
		exec := func(sql string, args ...any) {
			if err != nil {
				return
			}
			tag, execErr := tx.Exec(ctx, code.Replace(sql), args...)
			if execErr != nil || tag.RowsAffected() != 1 {
				err = fmt.Errorf("%s %v: %d rows: %w", code.Replace(sql), args, tag.RowsAffected(), execErr)
			}
		}
		account, order, note := w.pick(w.accounts), w.pick(w.orders), w.pick(w.notes)
		switch w.random.IntN(6) {
		case 0, 1:
			n := w.n(len(w.accounts))
			exec("INSERT INTO accounts (n) VALUES ($1)", n)
			exec("INSERT INTO orders (n, account_id@) SELECT n, id@ FROM accounts WHERE n = $1", n)
			exec("INSERT INTO notes (n, account_id@) SELECT n, id@ FROM accounts WHERE n = $1", n)
			w.record()
		case 2: // Child first, then parent: the opposite order to the insert's.
			exec("UPDATE orders SET n = n WHERE n = $1", w.n(order))
			exec("UPDATE accounts SET created_at = created_at WHERE n = $1", w.n(account))
			w.orders[order].version++
			w.accounts[account].version++
		case 3:
			exec("UPDATE notes SET account_id@ = (SELECT id@ FROM accounts WHERE n = $2) WHERE n = $1", w.n(note), w.n(account))
			exec("UPDATE orders SET account_id@ = (SELECT id@ FROM accounts WHERE n = $2) WHERE n = $1", w.n(order), w.n(account))
			w.notes[note] = row{parent: w.n(account), version: w.notes[note].version + 1}
			w.orders[order] = row{parent: w.n(account), version: w.orders[order].version + 1}
			w.children[account] = append(w.children[account], note, order)
		case 4:
			exec("DELETE FROM accounts WHERE n = $1", w.n(account))
			w.accounts[account].gone = true
			for _, index := range append(w.children[account], account) {
				if w.orders[index].parent == w.n(account) {
					w.orders[index].gone = true
				}
				if child := &w.notes[index]; child.parent == w.n(account) {
					child.parent, child.version = 0, child.version+1
				}
			}
		case 5:
			exec("DELETE FROM notes WHERE n = $1", w.n(note))
			w.notes[note].gone = true
		}
		return err
	})
}

// awaitWrites returns once every writer has done some more, all begun after the call.
func (l *load) awaitWrites() {
	var goals [writers]int64
	for number, w := range l.writers {
		goals[number] = w.writes.Load() + 20
	}
	for number, w := range l.writers {
		for w.writes.Load() < goals[number] {
			if l.stopped.Load() {
				l.FailNow()
			}
			time.Sleep(time.Millisecond)
		}
	}
}

func (l *load) takeStall() time.Duration {
	return time.Duration(l.stall.Swap(0)).Round(time.Millisecond)
}

func (l *load) stop() (writes int64) {
	l.stopped.Store(true)
	l.running.Wait()
	for _, w := range l.writers {
		writes += w.writes.Load()
	}
	return writes
}

// check compares every row with the writers' record.
func (l *load) check() {
	for table, of := range map[string]func(*writer) []row{
		"accounts": func(w *writer) []row { return w.accounts },
		"orders":   func(w *writer) []row { return w.orders },
		"notes":    func(w *writer) []row { return w.notes },
	} {
		sql := "SELECT c.n, coalesce(p.n, 0), c.version, c.updated_at <> 'epoch' FROM " + table + " c LEFT JOIN accounts p ON p.id_uuid = c.account_id_uuid"
		if table == "accounts" {
			sql = "SELECT n, 0, version, updated_at <> 'epoch' FROM accounts"
		}
		rows, _ := l.conn.Query(l.Context(), sql)
		var n int
		var got row
		var touched bool
		tag, err := pgx.ForEachRow(rows, []any{&n, &got.parent, &got.version, &touched}, func() error {
			if want := of(l.writers[(n-1)%writers])[(n-1)/writers]; got != want || touched != (want.version > 0) {
				return fmt.Errorf("row %d of %s is %+v (updated_at changed: %v), want %+v", n, table, got, touched, want)
			}
			return nil
		})
		l.ok(err)
		var want int64
		for _, w := range l.writers {
			for _, r := range of(w) {
				if !r.gone {
					want++
				}
			}
		}
		if tag.RowsAffected() != want {
			l.Errorf("%s has %d rows, want %d", table, tag.RowsAffected(), want)
		}
	}
}
