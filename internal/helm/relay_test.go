package helm

import (
	"errors"
	"strings"
	"testing"
)

func relayed(t *testing.T, filter Filter) ([]byte, error) {
	r, err := listen(filter)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.close() }()
	return Relay(r.listener.Addr().String(), strings.NewReader("a: 1\n"))
}

func TestTheRelayHandsOnOnlyAWholeAnswer(t *testing.T) {
	if got, err := relayed(t, func(rendered []byte) ([]byte, error) {
		return rendered, nil
	}); string(got) != "a: 1\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	// Helm 3 would take an empty answer for a release without objects, and delete them all.
	if got, err := relayed(t, func([]byte) ([]byte, error) { return nil, errors.New("stopped") }); err == nil {
		t.Errorf("a cut answer passed as %q", got)
	}
}
