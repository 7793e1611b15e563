package handlers

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// requireKey lets through requests that bear key, or all if it is empty.
func requireKey(key, setting string, next handler) handler {
	if key == "" {
		return next
	}
	want := sha256.Sum256([]byte(key)) // hashes compare in a time that hides even the length
	return func(w http.ResponseWriter, r *http.Request) error {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(given)))
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			return refuse(http.StatusUnauthorized, `Authorization: must be "Bearer" and the value of %s`, setting)
		}
		return next(w, r)
	}
}

// requireLocalName stops a web page that has pointed its own name at loopback.
func requireLocalName(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); err != nil && !strings.EqualFold(host, "localhost") {
			return refuse(http.StatusForbidden, "Host: must be localhost or an IP address, unless FEEDFIT_ADMIN_KEY is set")
		}
		return next(w, r)
	}
}

// requireSameOrigin stops another site's page from sending commands through an operator's browser.
func requireSameOrigin(next handler) handler {
	protection := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) error {
		if protection.Check(r) != nil {
			return refuse(http.StatusForbidden, "Origin: a page of another site cannot send commands")
		}
		return next(w, r)
	}
}
