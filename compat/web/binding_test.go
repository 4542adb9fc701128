package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/pkid-go/pkid/idtype"
)

func TestMain(m *testing.M) {
	gin.SetMode(gin.TestMode)
	os.Exit(m.Run())
}

type plain struct{}

func TestBinding(t *testing.T) {
	const ulid, uuid = "01FZG96YPZK4SANAG1ZM5T2K9Z", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"
	check[UserID](t, "ULID", "usr_"+ulid, ulid, "org_"+ulid, "usr_0"+strings.Repeat("!", 25), "usr_8"+ulid[1:])
	check[idtype.UUIDv7[plain]](t, "UUIDv7", uuid, uuid[1:], "g"+uuid[1:], "1", "[1]")
	check[idtype.TypeID[User]](t, "TypeID", "usr_"+strings.ToLower(ulid), "usr_"+ulid, uuid)
	check[idtype.ObjectID[plain]](t, "ObjectID", "507f1f77bcf86cd799439011", "507f1f77bcf8", uuid)
	// These two are integers in Go, which a binder could fill without asking the type.
	check[idtype.Snowflake[plain]](t, "Snowflake", "9007199254740993", "-1", "1e3", "1.5", "9223372036854775808")
	check[idtype.Serial[User]](t, "Serial", "usr_42", "42", "usr_4x")
}

func check[I idtype.Key[I]](t *testing.T, name, good string, bad ...string) {
	t.Helper()
	for framework, handler := range map[string]http.Handler{
		"net_http": standardHandler[I](), "Gin": ginHandler[I](), "Echo5": echoHandler[I](), "Echo4": echo4Handler[I](),
	} {
		t.Run(framework+"/"+name, func(t *testing.T) {
			checkGood(t, handler, good)
			for _, text := range append(bad, "nonsense", good+"x", " ", "") {
				checkBad(t, handler, good, text)
			}
		})
	}
}

func send(handler http.Handler, path, query, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodDelete, "/things/"+url.PathEscape(path)+"?"+query, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return w
}

func expect(t *testing.T, w *httptest.ResponseRecorder, want string) {
	t.Helper()
	if got := strings.TrimSpace(w.Body.String()); w.Code != http.StatusOK || got != want {
		t.Errorf("got %d %s, want 200 %s", w.Code, got, want)
	}
}

func checkGood(t *testing.T, handler http.Handler, id string) {
	t.Helper()
	expect(t, send(handler, id, fmt.Sprintf("after=%s&among=%[1]s&among=%[1]s", id), fmt.Sprintf(`{"owner":%q,"others":[%[1]q]}`, id)),
		fmt.Sprintf(`[%q,%[1]q,[%[1]q,%[1]q],%[1]q,[%[1]q]]`, id))
	expect(t, send(handler, id, "", `{"owner":null}`), fmt.Sprintf(`[%q,null,null,null,null]`, id))
	if _, err := strconv.Atoi(id); err == nil { // a JSON number keeps its last digit
		expect(t, send(handler, id, "", `{"owner":`+id+`}`), fmt.Sprintf(`[%q,null,null,%[1]q,null]`, id))
	}
}

func checkBad(t *testing.T, handler http.Handler, good, bad string) {
	t.Helper()
	answers := map[string]*httptest.ResponseRecorder{
		"a query":      send(handler, good, "after="+url.QueryEscape(bad), "{}"),
		"a query list": send(handler, good, "among="+good+"&among="+url.QueryEscape(bad), "{}"),
		"JSON":         send(handler, good, "", fmt.Sprintf(`{"owner":%q}`, bad)),
		"a JSON list":  send(handler, good, "", fmt.Sprintf(`{"others":[%q,%q]}`, good, bad)),
		"a JSON array": send(handler, good, "", fmt.Sprintf(`{"owner":[%q]}`, good)), // an ID is an array only in Go
	}
	if bad != "" { // that would be another route
		answers["the path"] = send(handler, bad, "", "{}")
	}
	for place, w := range answers {
		if w.Code != http.StatusBadRequest {
			t.Errorf("%q in %s: got %d %s, want 400", bad, place, w.Code, w.Body)
		}
	}
}
