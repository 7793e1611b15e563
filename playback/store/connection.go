package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
)

// connection is a client that can be replaced while others use it.
type connection struct {
	options valkey.ClientOption
	client  atomic.Pointer[valkey.Client] // nil until Valkey has first been reached
}

var errNeverReached = errors.New("not yet reached")

func (c *connection) configure(options valkey.ClientOption) {
	options.DisableCache, options.DisableRetry = true, true
	// There is one connection to each node, and it stays open: without the pipeline, a missed deadline closes it.
	options.PipelineMultiplex, options.AlwaysPipelining = -1, true
	options.Dialer.Timeout = cmp.Or(options.Dialer.Timeout, time.Second)
	options.ConnWriteTimeout = cmp.Or(options.ConnWriteTimeout, 2*time.Second)
	options.Sentinel.Dialer, options.Sentinel.TLSConfig = options.Dialer, options.TLSConfig
	if options.DialCtxFn == nil { // A Unix socket already has its own dial function.
		options.DialCtxFn = dialYielding
	}
	c.options = options
}

func dialYielding(ctx context.Context, addr string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	dial := dialer.DialContext
	if config != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: nodeTLS(config, addr)}).DialContext
	}
	conn, err := dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return yieldingConn{conn}, nil
}

// yieldingConn lets the requests that are ready run after each write, so that their commands share the next one.
// Otherwise Go runs the client's writer as soon as one command is queued, and each costs both sides a system call.
// MaxFlushDelay would do the same by sleeping, which takes a millisecond on a processor that is idle.
type yieldingConn struct{ net.Conn }

func (c yieldingConn) Write(b []byte) (int, error) {
	defer runtime.Gosched()
	return c.Conn.Write(b)
}

// Client gives the current client without waiting. Ask again for each call, since a failover may replace it.
func (c *connection) Client() (valkey.Client, error) {
	if client := c.client.Load(); client != nil {
		return *client, nil
	}
	return nil, errNeverReached
}

// dial replaces the client. It finds out whether the server is a cluster, or asks Sentinel for the primary.
func (c *connection) dial() error {
	options := c.options
	options.InitAddress = slices.Clone(options.InitAddress) // The client may reorder the addresses.
	client, err := valkey.NewClient(options)
	if err != nil {
		return fmt.Errorf("valkey %s: %w", strings.Join(c.options.InitAddress, ", "), err)
	}
	old := c.client.Swap(&client)
	if old != nil {
		go (*old).Close() // Close waits for the calls under way.
	}
	return nil
}

// isServerError says whether err is a reply from the server that starts with one of codes.
func isServerError(err error, codes ...string) bool {
	answer, ok := errors.AsType[*valkey.ValkeyError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(answer.Error(), code) })
}

// isPermanent says whether an error needs an operator, as a wrong password does, and not merely time.
func isPermanent(err error) bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	transient := isServerError(err, "LOADING", "CLUSTERDOWN", "MASTERDOWN", "TRYAGAIN", "READONLY", "OOM", "BUSY",
		"MISCONF", "NOREPLICAS", "max number of clients", preparingReply)
	return isServerError(err, "") && !transient || badCertificate || errors.Is(err, ErrNewer)
}
