package relay

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestOnlyACollectorCanSayThatItIsEmpty(t *testing.T) {
	for _, isCollector := range []bool{true, false} {
		target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if isCollector {
				w.Header().Set("Jrnl-Absent", "true")
			}
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, `{"message":"not found"}`)
		}))
		t.Cleanup(target.Close)
		r, err := newRelay(Options{Terms: Terms{Target: target.URL}, Client: ClientOptions{Timeout: time.Minute}})
		if err != nil {
			t.Fatal(err)
		}
		if isEmpty := r.sink.isEmpty(t.Context()); isEmpty != isCollector {
			t.Errorf("collector: %v; taken for empty: %v", isCollector, isEmpty)
		}
	}
}
