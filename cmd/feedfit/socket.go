package main

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

// crowd limits connections. At the limit it closes those that have gone longest
// without starting or finishing a request, so that stalled ones cannot keep others out.
type crowd struct {
	net.Listener
	limit int
	clock atomic.Uint64 // ticks with each connection

	mu      sync.Mutex
	members map[*member]bool
}

type member struct {
	*net.TCPConn
	heard atomic.Uint64
}

func newCrowd(socket *net.TCPListener, limit int) *crowd {
	return &crowd{Listener: socket, limit: limit, members: map[*member]bool{}}
}

func (c *crowd) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err != nil {
		return nil, err
	}
	m := &member{TCPConn: conn.(*net.TCPConn)}
	m.heard.Store(c.clock.Add(1))
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.members) >= c.limit {
		heard := make(map[*member]uint64, len(c.members))
		for other := range c.members {
			heard[other] = other.heard.Load()
		}
		quietest := slices.SortedFunc(maps.Keys(heard), func(a, b *member) int { return cmp.Compare(heard[a], heard[b]) })
		for _, quiet := range quietest[:1+c.limit/16] { // several, since finding them takes a sort
			delete(c.members, quiet)
			_ = quiet.Close() // its server may have closed it first
		}
	}
	c.members[m] = true
	return m, nil
}

// follow is a server's ConnState.
func (c *crowd) follow(conn net.Conn, state http.ConnState) {
	m := conn.(*member)
	if state != http.StateClosed {
		m.heard.Store(c.clock.Load() + 1)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.members, m)
}
