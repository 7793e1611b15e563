package feed

import (
	"fmt"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/ticket"
)

// KeyOf gives what a client's history is stored under. It must not be shown to callers.
func KeyOf(clientID string) bandwidth.ClientKey { return clientKey(clientID) }

// OpenTicket fails as Authenticate does.
func (s *Service) OpenTicket(text string) (ticket.Ticket, error) {
	keys := s.Keys()
	if len(keys) == 0 {
		return ticket.Ticket{}, ErrNotStored
	}
	return keys.Open(text, s.Now())
}

// RecordThroughputs adds one or more estimates to a client's history, and gives those that it did not use.
// Its only error is ErrNotStored.
func (s *Service) RecordThroughputs(
	client bandwidth.ClientKey, now time.Time, sent []bandwidth.Throughput, region string,
) ([]bandwidth.Skip, error) {
	var visit bandwidth.Visit
	m := bandwidth.Message{Throughputs: sent}
	m.Place = bandwidth.Place{Region: bandwidth.RegionOf(region), Network: sent[len(sent)-1].Network}
	if err := s.Histories.Append(client, now, m, &visit); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotStored, err)
	}
	s.teach(client, &visit, region, now)
	return visit.Skips, nil
}
