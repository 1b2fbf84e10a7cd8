package usage

import "testing"

func TestStemTellsWorkloadsApart(t *testing.T) {
	for pod, want := range map[string]string{
		"web-5d9c7b6f4-x2x9k":     "/web//",
		"web-api-5d9c7b6f4-x2x9k": "/web-api//",
		"web-grpc-x2x9k":          "///web-grpc",
		"web-29876545-x2x9k":      "///web-29876545",
		"web-0":                   "//web/",
		"web-x2x9k":               "///web",
	} {
		if got := Stem(pod); got != want {
			t.Errorf("%s has the stem %q, want %q", pod, got, want)
		}
	}
}
