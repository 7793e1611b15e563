package admission

import (
	"bytes"
	"cmp"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

// evictingListener limits connections. At the limit it closes those with the weakest
// credential, so that no number of strangers can cost the recommender its pool.
type evictingListener struct {
	socket *net.TCPListener
	limit  int
	clock  atomic.Uint64 // ticks with each new connection

	mu   sync.Mutex
	open map[*connection]struct{}
}

// connection is written by the goroutine that serves it, and read by the one that accepts.
type connection struct {
	*net.TCPConn
	lastUsed atomic.Uint64 // the listener's clock when a request last started or finished
	best     atomic.Uint32 // the best Credential that any of its requests has shown
	unproven atomic.Bool   // during a request that has shown no credential
	reading  atomic.Bool   // while the server waits for the caller's bytes
	yielding atomic.Bool   // between a handler's end and its answer

	// Only the serving goroutine uses these, for SendJSON.
	held    *bytes.Buffer // nil if no part of an answer waits to be sent
	holding bool
}

func (c *connection) authenticate(shown Credential) {
	c.best.Store(max(c.best.Load(), uint32(shown)))
	c.unproven.Store(false)
}

// credential is the best that the connection has shown. But a proxy may send anyone's request down it, so it has
// none while an unproven request keeps the server waiting. The server's own delays must never cost it its place.
func (c *connection) credential() Credential {
	if c.reading.Load() && c.unproven.Load() {
		return Anonymous
	}
	return Credential(c.best.Load())
}

// Read reads nothing during a yield. Its only caller then is net/http's watch for a
// client that hangs up, which would cost a system call for a request that is already served.
func (c *connection) Read(p []byte) (int, error) {
	if c.yielding.Load() {
		return 0, nil
	}
	c.reading.Store(true)
	defer c.reading.Store(false)
	return c.TCPConn.Read(p)
}

func newEvictingListener(socket *net.TCPListener, limit int) *evictingListener {
	return &evictingListener{socket: socket, limit: limit, open: map[*connection]struct{}{}}
}

func (l *evictingListener) Addr() net.Addr { return l.socket.Addr() }
func (l *evictingListener) Close() error   { return l.socket.Close() }

func (l *evictingListener) Accept() (net.Conn, error) {
	tcp, err := l.socket.AcceptTCP()
	if err != nil {
		return nil, err
	}
	conn := &connection{TCPConn: tcp}
	conn.lastUsed.Store(l.clock.Add(1))
	for _, victim := range l.add(conn) {
		_ = victim.conn.Close() // Its server may have closed it first.
	}
	return conn, nil
}

// candidate is a connection as it stood when the listener looked.
type candidate struct {
	conn     *connection
	lastUsed uint64
}

// add returns the connections that make way for a new one.
func (l *evictingListener) add(conn *connection) (victims []candidate) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.limit {
		victims = l.victims()
	}
	for _, victim := range victims {
		delete(l.open, victim.conn)
	}
	l.open[conn] = struct{}{}
	return victims
}

// victims picks the least recently used connections of the weakest credential that holds
// over an eighth of the limit. That reserve gives a new connection the time to show its
// credential, however many the others hold. The caller must hold l.mu.
func (l *evictingListener) victims() []candidate {
	var byCredential [credentials][]candidate
	for conn := range l.open {
		shown := conn.credential()
		byCredential[shown] = append(byCredential[shown], candidate{conn, conn.lastUsed.Load()})
	}
	weakest := slices.IndexFunc(byCredential[:], func(held []candidate) bool { return len(held) > l.limit/8 })
	held := byCredential[weakest] // The listener is full, so one credential holds at least a third.
	slices.SortFunc(held, func(a, b candidate) int { return cmp.Compare(a.lastUsed, b.lastUsed) })
	return held[:1+l.limit/16] // Several go at once, since finding them takes a sort.
}

// track is a server's ConnState.
func (l *evictingListener) track(netConn net.Conn, state http.ConnState) {
	conn := netConn.(*connection)
	switch state {
	case http.StateActive, http.StateIdle:
		conn.lastUsed.Store(l.clock.Load() + 1)
		conn.unproven.Store(state == http.StateActive)
	case http.StateClosed, http.StateHijacked:
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.open, conn)
	}
}
