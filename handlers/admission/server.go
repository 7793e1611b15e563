package admission

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"feedfit/handlers/endpoint"
)

// Server is an HTTP server with bounds on its connections, and on how long each may stall.
type Server struct {
	server   http.Server
	listener *evictingListener
}

// ServerLimits are the settings of a Server.
type ServerLimits struct {
	MaxConnections int
	WriteTimeout   time.Duration
}

// NewServer returns a server that takes over the socket.
func NewServer(socket *net.TCPListener, routes http.Handler, limits ServerLimits, log *slog.Logger) *Server {
	listener := newEvictingListener(socket, limits.MaxConnections)
	return &Server{listener: listener, server: http.Server{
		Handler:   routes,
		ConnState: listener.track,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connectionKey{}, conn)
		},
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      limits.WriteTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
}

// Serve answers requests until Shutdown or Close, and always returns an error.
func (s *Server) Serve() error { return s.server.Serve(s.listener) }

// Shutdown stops accepting connections, and waits for the requests under way until ctx ends.
func (s *Server) Shutdown(ctx context.Context) error { return s.server.Shutdown(ctx) }

// Close cuts off every connection.
func (s *Server) Close() error { return s.server.Close() }

type connectionKey struct{}

// Credential is what a caller has shown. It decides whose connections make way at the limit.
type Credential uint32

// The credentials, from the weakest. Anyone who runs the app can get a ticket.
const (
	Anonymous Credential = iota
	Ticket
	Key
	credentials = iota
)

// Authenticated notes that a request has shown a credential. It does nothing unless a Server took the request.
func Authenticated(r *http.Request, shown Credential) {
	if conn, ok := r.Context().Value(connectionKey{}).(*connection); ok {
		conn.authenticate(shown)
	}
}

// RequireKey is endpoint.RequireKey, and also protects the connections that pass it from eviction.
// With no keys, a connection counts as bearing one once a request has succeeded, which a stalled one never does.
func RequireKey(keys []string, setting string, next endpoint.Func) endpoint.Func {
	if len(keys) > 0 {
		return endpoint.RequireKey(keys, setting, func(w http.ResponseWriter, r *http.Request) error {
			Authenticated(r, Key)
			return next(w, r)
		})
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		Authenticated(r, Anonymous) // Nothing more is asked of it, so it keeps what its connection has earned.
		err := next(w, r)
		if err == nil {
			Authenticated(r, Key)
		}
		return err
	}
}
