package feed

import (
	"errors"
	"slices"
	"testing"
	"time"

	"feedfit/playback"
)

var noon = time.Unix(1_800_000_000, 0)

func issue(ring Keyring, at time.Time) string {
	t := ticket{client: clientKey("u"), expires: at.Add(TicketLife), Served: playback.Served{Cohort: playback.Cohort{Device: "pixel 8"}}}
	return ticketEncoding.EncodeToString(ring.signer(at).appendTicket(nil, &t))
}

func TestRotationVoidsNoHonestTicketAndRetiresTheOldKey(t *testing.T) {
	old := Keyring{{Secret: Secret{1}}}
	ring := old.Rotated(Secret{2}, noon)
	if parsed, ok := ParseKeyring(ring.Text() + "\r\n"); !ok || !slices.Equal(parsed, ring) {
		t.Errorf("%q reads back as %v", ring.Text(), parsed)
	}
	takeover, retired := noon.Add(rotationNotice), noon.Add(TicketLife+3*rotationNotice)
	for name, c := range map[string]struct {
		opener Keyring
		ticket string
		at     time.Time
		want   error
	}{
		"a replica that has not heard yet": {old, issue(ring, noon), noon, nil},
		"the new key signs":                {old, issue(ring, takeover), takeover, ErrBadTicket},
		"the old key's last ticket":        {ring, issue(old, takeover), takeover.Add(TicketLife), nil},
		"a forgery with the old key":       {ring, issue(old, retired), retired, ErrBadTicket},
	} {
		if _, err := c.opener.open(c.ticket, c.at); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
	if again := ring.Rotated(Secret{3}, retired); len(again) != 2 {
		t.Errorf("%d keys are kept", len(again))
	}
}

func FuzzTicket(f *testing.F) {
	ring := Keyring{{Secret: Secret{1}}}.Rotated(Secret{2}, noon)
	genuine := issue(ring, noon)
	for _, seed := range []string{genuine, genuine[:60], genuine + "\n", ""} {
		f.Add(seed, "pixel 8", uint64(7))
	}
	want, _ := ring.open(genuine, noon)
	f.Fuzz(func(t *testing.T, text, device string, serial uint64) {
		if got, err := ring.open(text, noon); err == nil && got != want {
			t.Errorf("%q opens as %+v", text, got)
		}
		// Whatever device a request may name comes back whole.
		own := want
		own.Device, own.serial = playback.DeviceName(device[:min(len(device), playback.MaxNameBytes)]), serial
		if got, err := ring.open(ticketEncoding.EncodeToString(ring.signer(noon).appendTicket(nil, &own)), noon); err != nil || got != own {
			t.Errorf("%+v opens as %+v, %v", own, got, err)
		}
	})
}
