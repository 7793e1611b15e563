package admin

import (
	"net/http"

	"feedfit/playback/operator"
)

type changeList struct {
	Changes []change `json:"changes"`
}

type change struct {
	operator.Change
	Summary string `json:"summary"`
}

func (s server) history(w http.ResponseWriter, r *http.Request) error {
	changes, err := s.Learner.History(r.Context())
	list := changeList{make([]change, len(changes))}
	for i := range changes {
		list.Changes[i] = change{changes[i], changes[i].Summary()}
	}
	return send(w, list, err)
}
