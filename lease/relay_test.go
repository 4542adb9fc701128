package lease

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// relay stands between a test's clients and its database, to fail as a network does.
type relay struct {
	url  string
	down atomic.Bool // new connections are turned away

	mu    sync.Mutex
	links map[*link]bool
}

type link struct {
	client, server net.Conn
	mute           atomic.Bool // replies are dropped
}

func newRelay(t testing.TB, dsn string) *relay {
	t.Helper()
	target, err := pgconn.ParseConfig(dsn)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	u, err := url.Parse(dsn)
	check(t, err)
	query := u.Query()
	query.Del("host")
	query.Del("port")
	u.Host, u.RawQuery = listener.Addr().String(), query.Encode()

	r := &relay{url: u.String(), links: map[*link]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		r.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, target)
		}
	}()
	return r
}

func (r *relay) serve(client net.Conn, target *pgconn.Config) {
	network, address := pgconn.NetworkAddress(target.Host, target.Port)
	server, err := net.Dial(network, address)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	r.mu.Lock()
	r.links[l] = true
	r.mu.Unlock()
	if !r.down.Load() {
		go l.copy(client, server, &l.mute)
		l.copy(server, client, new(atomic.Bool))
	}
	l.close()
	r.mu.Lock()
	delete(r.links, l)
	r.mu.Unlock()
}

func (l *link) copy(to, from net.Conn, drop *atomic.Bool) {
	defer l.close()
	buffer := make([]byte, 8192)
	for {
		n, err := from.Read(buffer)
		if err == nil && !drop.Load() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}

func (r *relay) each(do func(*link)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range r.links {
		do(l)
	}
}

// cut closes the open connections.
func (r *relay) cut() { r.each((*link).close) }

// mute lets the open connections' statements run, but loses every reply.
func (r *relay) mute() { r.each(func(l *link) { l.mute.Store(true) }) }

// fail starts an outage, and restore ends it.
func (r *relay) fail()    { r.down.Store(true); r.cut() }
func (r *relay) restore() { r.down.Store(false) }
