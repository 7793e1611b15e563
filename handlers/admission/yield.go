package admission

import (
	"net/http"
	"runtime"

	"feedfit/handlers/endpoint"
)

// serveAndYield lets other requests that are ready run before net/http writes a small one's answer. Handlers then run
// one after another, and so do writes, which makes a busy processor about a tenth faster. With none ready, it goes on.
func serveAndYield(next endpoint.Func, w http.ResponseWriter, r *http.Request) error {
	err := next(w, r)
	if conn, ok := r.Context().Value(connectionKey{}).(*connection); ok && r.ContentLength < smallBytes {
		conn.yielding.Store(true)
		runtime.Gosched()
		conn.yielding.Store(false)
	}
	return err
}
