package feed

import (
	"fmt"
	"slices"

	"feedfit/playback"
)

// Forget erases a client's history, and has the learners erase their totals. It gives the client's pseudonyms under
// the keys that are still known, the present one first. After an error, it may be tried again.
func (s *Service) Forget(clientID string, appendNotes func(...playback.Note) error) (pseudonyms []string, err error) {
	key, keys := clientKey(clientID), s.Keys()
	if len(keys) == 0 {
		return nil, ErrNotStored
	}
	if err = s.Histories.Forget(key); err == nil {
		err = appendNotes(playback.Note{Topic: playback.TopicForget, Client: LogClient(key), Body: key[:]})
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotStored, err)
	}
	pseudonyms = []string{hexOf(keys.Pseudonym(key, s.Now()))}
	for i := range slices.Backward(keys) {
		if other := hexOf(keys[i:i+1].Pseudonym(key, s.Now())); other != pseudonyms[0] {
			pseudonyms = append(pseudonyms, other)
		}
	}
	return pseudonyms, nil
}
