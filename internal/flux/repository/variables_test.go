package repository

import "testing"

func TestEveryPlaceholderInAListBecomesFalse(t *testing.T) {
	got := string(withFalse([]byte(`{"a":["p","p","p"],"b":"xp"}`), "p"))
	if got != `{"a":[false,false,false],"b":"xp"}` {
		t.Errorf("got %s", got)
	}
}

func TestAnImageWithAListForItsNameIsFoundWithoutAPanic(t *testing.T) {
	kustomization := map[string]any{"images": []any{map[string]any{"name": []any{"a"}}}}
	if imageNamed(kustomization, []any{"a"}) == nil {
		t.Error("it was not found")
	}
}
