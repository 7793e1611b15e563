package admission

import (
	"bufio"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestAnswersOfAnySizeArriveWholeAndLongOnesInOneWrite(t *testing.T) {
	text, kept := make([]byte, 2*mostJoinedBytes), make(chan bool, 1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text) // It cannot fail.
	routes := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		SendJSON(w, r, text[:size])
		held := r.Context().Value(connectionKey{}).(*connection).held
		kept <- held != nil && held.Len() > 0
	})
	conn := serve(t, routes).dial()
	answers := bufio.NewReader(conn)
	ask := func(size int) (wasKept bool) {
		_, _ = io.WriteString(conn, request("/"+strconv.Itoa(size), "")) // A failure shows in the read.
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			t.Fatal(size, err)
		}
		defer answer.Body.Close()
		if got, err := io.ReadAll(answer.Body); err != nil || string(got) != string(text[:size]) {
			t.Fatalf("%d bytes came as %d: %v", size, len(got), err)
		}
		return <-kept
	}
	for size := range 9000 {
		ask(size)
	}
	for size, want := range map[int]bool{5000: true, 20_000: true, mostJoinedBytes: true, len(text): false} {
		if got := ask(size); got != want {
			t.Errorf("%d bytes were kept for one write: %v", size, got)
		}
	}
}

func TestRequestsSentWithoutWaitingAreAllServed(t *testing.T) {
	routes := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = serveAndYield(func(w http.ResponseWriter, r *http.Request) error {
			if _, err := io.Copy(io.Discard, r.Body); err != nil || r.Context().Err() != nil {
				t.Errorf("%s was cut off: %v, %v", r.URL, err, r.Context().Err())
			}
			_, err := io.WriteString(w, r.URL.Path)
			return err
		}, w, r) // A failure shows in the answer.
	})
	const requests = 500
	conn := serve(t, routes).dial()
	go func() {
		var all []byte
		for i := range requests {
			all = append(all, request("/"+strconv.Itoa(i), "")...)
		}
		for piece := range slices.Chunk(all, 37) {
			_, _ = conn.Write(piece) // A failure shows in the reads.
		}
	}()
	answers := bufio.NewReader(conn)
	for i := range requests {
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			t.Fatal(i, err)
		}
		got, err := io.ReadAll(answer.Body)
		if answer.Body.Close(); string(got) != "/"+strconv.Itoa(i) {
			t.Fatalf("answer %d is %q (%v)", i, got, err)
		}
	}
}
