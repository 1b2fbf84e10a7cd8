package finding

import "testing"

func TestEachHostWordsAFixItsOwnWay(t *testing.T) {
	text := Textf("Use %s%s", Requests.As("cpu=1%s"), Textf(", then %s.", Command("adopt")))
	for host, want := range map[Host]string{
		Shell:        "Use --requests cpu=1%s, then `hpafix adopt`.",
		PostRenderer: "Use --post-renderer-args --requests=cpu=1%s, then `helm hpafix adopt`.",
		Function:     "Use `requests: cpu=1%s` in the config, then `hpafix adopt`.",
		Library:      "Use Options.Requests = cpu=1%s, then `hpafix adopt`.",
	} {
		if got := text.For(host); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
