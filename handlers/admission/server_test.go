package admission

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"feedfit/handlers/endpoint"
)

const testLimit = 32

// testServer has a route for each credential. Each reads its whole body.
type testServer struct {
	*Server
	t    *testing.T
	slow chan struct{} // /slow sends on it, and waits for a reply before it does as /key does
}

func startServer(t *testing.T, keys ...string) testServer {
	read := func(_ http.ResponseWriter, r *http.Request) error {
		_, err := ReadSmall(r)
		return err
	}
	log, routes := slog.New(slog.DiscardHandler), http.NewServeMux()
	routes.Handle("/open", endpoint.Serve(log, read))
	routes.Handle("/key", endpoint.Serve(log, RequireKey(keys, "the key", read)))
	routes.Handle("/ticket", endpoint.Serve(log, func(w http.ResponseWriter, r *http.Request) error {
		Authenticated(r, Ticket)
		return read(w, r)
	}))
	s := serve(t, routes)
	routes.Handle("/slow", endpoint.Serve(log, func(w http.ResponseWriter, r *http.Request) error {
		s.slow <- struct{}{}
		<-s.slow
		return RequireKey(keys, "the key", read)(w, r)
	}))
	return s
}

func serve(t *testing.T, routes http.Handler) testServer {
	socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	limits := ServerLimits{MaxConnections: testLimit, WriteTimeout: time.Minute}
	s := NewServer(socket, routes, limits, slog.New(slog.DiscardHandler))
	go func() { _ = s.Serve() }() // It fails when it is closed.
	t.Cleanup(func() { s.Close() })
	return testServer{s, t, make(chan struct{})}
}

func request(path, key string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: 2\r\n\r\n{}", path, key)
}

func stalled(request string) string { return strings.TrimSuffix(request, "}") }

func (s testServer) dial() net.Conn {
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.listener.Addr().String())
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

// status is 0 if the connection has been closed.
func status(conn net.Conn, request string) int {
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	_, _ = io.WriteString(conn, request) // A failure shows in the read.
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	return answer.StatusCode
}

// pool opens connections that have each had an answer, and are idle.
func (s testServer) pool(size int, request string) (conns []net.Conn) {
	for range size {
		conn := s.dial()
		if got := status(conn, request); got != http.StatusOK {
			s.t.Fatal("a new connection got", got)
		}
		conns = append(conns, conn)
	}
	return conns
}

// flood opens ten times the limit of connections that send some text, and returns once all have been accepted.
func (s testServer) flood(text string) {
	for range 10 * testLimit {
		conn := s.dial()
		if strings.HasSuffix(text, "}") {
			status(conn, text)
		} else {
			_, _ = io.WriteString(conn, text) // The server may have closed it already.
		}
	}
	s.pool(1, request("/open", ""))
}

// stall sends only a request's headers on the server's one connection, and returns once the handler awaits the body.
func (s testServer) stall(conn net.Conn, path string) {
	headers := strings.Replace(request(path, "k"), "\r\n\r\n{}", "\r\nExpect: 100-continue\r\n\r\n", 1)
	if got := status(conn, headers); got != http.StatusContinue {
		s.t.Fatal("the stalled request got", got)
	}
	s.await(1, isReading)
}

// await returns once the server has a number of connections in some state.
func (s testServer) await(want int, inState func(*connection) bool) {
	s.t.Helper()
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(time.Millisecond) {
		count := 0
		s.listener.mu.Lock()
		for conn := range s.listener.open {
			if inState(conn) {
				count++
			}
		}
		s.listener.mu.Unlock()
		if count == want {
			return
		}
	}
	s.t.Fatalf("the server never had %d such connections", want)
}

// The server notes that a connection is idle just after it answers.
func isUnproven(conn *connection) bool { return conn.unproven.Load() }
func isReading(conn *connection) bool  { return conn.reading.Load() }

func alive(conns []net.Conn) (count int) {
	for _, conn := range conns {
		if status(conn, request("/open", "")) == http.StatusOK {
			count++
		}
	}
	return count
}

func TestNoStrangerEvictsAnIdleKeyHolder(t *testing.T) {
	for name, c := range map[string]struct {
		keys []string
		text string
	}{
		"silent":                  {[]string{"k"}, ""},
		"stalled in its headers":  {[]string{"k"}, "POST /key HTTP/1.1\r\nHost"},
		"stalled in its body":     {[]string{"k"}, stalled(request("/open", ""))},
		"idle after an answer":    {[]string{"k"}, request("/open", "")},
		"idle after a wrong key":  {[]string{"k"}, request("/key", "wrong")},
		"idle after a ticket":     {[]string{"k"}, request("/ticket", "")},
		"stalled with no key set": {nil, stalled(request("/key", ""))},
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, c.keys...)
			pool := s.pool(testLimit*3/4-1, request("/key", "k"))
			alive(pool) // A request that needs no key does not cost a connection its standing.
			s.await(0, isUnproven)
			s.flood(c.text)
			if got := alive(pool); got != len(pool) {
				t.Errorf("%d of %d connections are left", got, len(pool))
			}
			s.listener.mu.Lock()
			defer s.listener.mu.Unlock()
			if open := len(s.listener.open); open > testLimit {
				t.Errorf("%d connections are open", open)
			}
		})
	}
}

func TestNoStrangerEvictsAKeyHolderInMidRequest(t *testing.T) {
	for name, keys := range map[string][]string{"with a key": {"k"}, "with no key set": nil} {
		t.Run(name+", while the server is slow to check it", func(t *testing.T) {
			s := startServer(t, keys...)
			conn := s.pool(1, request("/key", "k"))[0]
			_, _ = io.WriteString(conn, request("/slow", "k")) // A failure shows in the status.
			<-s.slow
			s.flood("")
			s.slow <- struct{}{}
			if got := status(conn, ""); got != http.StatusOK {
				t.Error("the request got", got)
			}
		})
		t.Run(name+", while its body is on the way", func(t *testing.T) {
			s := startServer(t, keys...)
			conn := s.pool(1, request("/key", "k"))[0]
			s.stall(conn, "/key")
			s.flood("")
			if got := status(conn, "{}"); got != http.StatusOK {
				t.Error("the request got", got)
			}
		})
	}
}

func TestNoStrangerEvictsAnIdleTicketHolder(t *testing.T) {
	s := startServer(t, "k")
	pool := s.pool(testLimit/2, request("/ticket", ""))
	s.flood(stalled(request("/open", "")))
	if got := alive(pool); got != len(pool) {
		t.Errorf("%d of %d connections are left", got, len(pool))
	}
}

func TestKeyHoldersCannotKeepANewConnectionOut(t *testing.T) {
	s := startServer(t, "k")
	pool := s.pool(1, request("/key", "k"))
	alive(pool) // A request with no key shows when the server has noted the last use.
	s.await(0, isUnproven)
	pool = append(pool, s.pool(testLimit-1, request("/key", "k"))...)
	newcomers := []net.Conn{s.dial(), s.dial(), s.dial(), s.dial()}
	s.pool(1, request("/open", ""))
	if got := alive(newcomers); got != len(newcomers) {
		t.Errorf("%d of %d new connections are left", got, len(newcomers))
	}
	if oldest, newest := alive(pool[:1]), alive(pool[len(pool)-1:]); oldest != 0 || newest != 1 {
		t.Errorf("%d of the oldest and %d of the newest are left", oldest, newest)
	}
}

func TestAStalledRequestDoesNotInheritItsConnectionsKey(t *testing.T) {
	s := startServer(t, "k")
	conn := s.pool(1, request("/key", "k"))[0]
	s.stall(conn, "/open")
	s.flood("")
	if got := status(conn, "{}"); got != 0 {
		t.Error("the stalled request was kept, and got", got)
	}
}

func TestABodyThatShouldBeSmallIsRefusedAsTooLarge(t *testing.T) {
	const size = 40 << 10
	large := fmt.Sprintf("POST /open HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", size, make([]byte, size))
	if got := status(startServer(t).dial(), large); got != http.StatusRequestEntityTooLarge {
		t.Error("status", got)
	}
}
