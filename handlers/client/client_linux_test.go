package client

import (
	"context"
	"net"
	"net/http/httptrace"
	"syscall"
	"testing"
	"time"
)

// silentAddress is that of a listener whose queue is full, so that Linux drops each attempt to connect.
func silentAddress(t *testing.T) string {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(err)
	t.Cleanup(func() { _ = listener.Close() })
	socket, err := listener.SyscallConn()
	must(err)
	must(socket.Control(func(fd uintptr) { must(syscall.Listen(int(fd), 0)) }))
	filler := net.Dialer{Timeout: 500 * time.Millisecond}
	for range 10 {
		conn, err := filler.DialContext(t.Context(), "tcp4", listener.Addr().String())
		if err != nil {
			return listener.Addr().String()
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	t.Skip("this kernel does not drop connections to a full queue")
	return ""
}

func TestAHostThatIsGoneDoesNotHoldTheCallersSockets(t *testing.T) {
	defer func(was time.Duration) { dialer.Timeout = was }(dialer.Timeout)
	dialer.Timeout /= 10
	ended := make(chan error, 1)
	ctx, endCall := context.WithCancel(t.Context())
	defer endCall()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		ConnectStart: func(_, _ string) { endCall() },
		ConnectDone:  func(_, _ string, err error) { ended <- err },
	})
	list := (&Client{URL: "http://" + silentAddress(t), Timeout: time.Minute}).Rerank(ctx, &Request{})
	if list.Fallback == nil {
		t.Fatal("the list is not a fallback")
	}
	select {
	case err := <-ended:
		if err == nil {
			t.Skip("the listener took the connection")
		}
	case <-time.After(20 * time.Second):
		t.Error("the call has ended, and its socket is still connecting")
	}
}
