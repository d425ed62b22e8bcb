package object

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/flowsql/flowsql/connector"
)

func newClient(t *testing.T, path string, options map[string]string) *Client {
	t.Helper()
	client, err := NewClient(path, connector.NewOptions(options))
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// No request is made.
func TestEndpoints(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_S3", "")
	for _, c := range []struct{ path, option, variable, want string }{
		{"s3://lake/a", "", "", "https://s3.amazonaws.com"},
		{"s3://lake/a", "", "http://127.0.0.1:1/", "http://127.0.0.1:1"},
		{"s3://lake/a", "127.0.0.1:2", "http://127.0.0.1:1", "https://127.0.0.1:2"},
		{"gs://lake/a", "", "http://127.0.0.1:1", "https://storage.googleapis.com"},
	} {
		t.Setenv("AWS_ENDPOINT_URL", c.variable)
		if got := newClient(t, c.path, map[string]string{"endpoint": c.option, "access_key_id": ""}).core.EndpointURL().String(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestListingGoesOnAfterAnEmptyOrFailedPage(t *testing.T) {
	page := func(key, next string) string {
		if key != "" {
			key = "<Contents><Key>" + key + "</Key><Size>1</Size></Contents>"
		}
		return fmt.Sprintf("<ListBucketResult><IsTruncated>%t</IsTruncated><NextContinuationToken>%s</NextContinuationToken>%s</ListBucketResult>", next != "", next, key)
	}
	// By the token, or else the key to start after. The token 3 has no page.
	pages := map[string]string{"": page("a", "1"), "1": page("", "2"), "2": page("b", "3"), "b": page("c", "")}
	store := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		if body, exists := pages[r.FormValue("continuation-token")+r.FormValue("start-after")]; exists {
			_, _ = fmt.Fprint(to, body) // The client would notice.
		} else {
			to.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer store.Close()
	objects, err := newClient(t, "s3://lake/", map[string]string{"endpoint": store.URL, "access_key_id": ""}).List(t.Context(), "s3://lake/")
	if got := fmt.Sprint(objects); err != nil || got != "[{s3://lake/a 1 } {s3://lake/b 1 } {s3://lake/c 1 }]" {
		t.Errorf("got %s, %v", got, err)
	}
}
