package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v5"

	"github.com/pkid-go/pkid/idtype"
)

type User struct{}

func (User) IDPrefix() string { return "usr" }

type UserID = idtype.ULID[User]

func get(handler http.Handler, targets ...string) {
	for _, target := range targets {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
		fmt.Println(strings.TrimSpace(fmt.Sprint(w.Code, " ", w.Header().Get("User"))))
	}
}

func Example_netHTTP() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /users/{id}", func(w http.ResponseWriter, r *http.Request) {
		id, err := idtype.Parse[UserID](r.PathValue("id"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("User", id.String())
	})
	get(mux, "/users/usr_01fzg96ypzk4sanag1zm5t2k9z", "/users/42")
	// Output:
	// 200 usr_01FZG96YPZK4SANAG1ZM5T2K9Z
	// 400
}

func Example_gin() {
	router := gin.New()
	router.GET("/users/:id", func(c *gin.Context) {
		var path struct {
			ID UserID `uri:"id"`
		}
		if c.BindUri(&path) != nil {
			return // Gin has answered 400
		}
		c.Header("User", path.ID.String())
	})
	get(router, "/users/usr_01FZG96YPZK4SANAG1ZM5T2K9Z", "/users/42")
	// Output:
	// 200 usr_01FZG96YPZK4SANAG1ZM5T2K9Z
	// 400
}

// A parameter that is left out is the zero ID, which "required" refuses.
func Example_ginRequired() {
	router := gin.New()
	router.GET("/orders", func(c *gin.Context) {
		var query struct {
			User UserID `form:"user" binding:"required"`
		}
		if c.BindQuery(&query) == nil {
			c.Header("User", query.User.String())
		}
	})
	get(router, "/orders?user=usr_01FZG96YPZK4SANAG1ZM5T2K9Z", "/orders", "/orders?user=usr_00000000000000000000000000")
	// Output:
	// 200 usr_01FZG96YPZK4SANAG1ZM5T2K9Z
	// 400
	// 400
}

// Of a pointer, "required" asks only that it is not nil.
func Example_ginRequiredPointer() {
	router := gin.New()
	router.GET("/orders", func(c *gin.Context) {
		var query struct {
			User *UserID `form:"user" binding:"required"`
		}
		if c.BindQuery(&query) == nil {
			c.Header("User", fmt.Sprint("zero: ", query.User.IsZero()))
		}
	})
	get(router, "/orders", "/orders?user=usr_00000000000000000000000000")
	// Output:
	// 400
	// 200 zero: true
}

func Example_echo() {
	e := echo.New()
	e.GET("/users/:id", func(c *echo.Context) error {
		var path struct {
			ID UserID `param:"id"`
		}
		if err := c.Bind(&path); err != nil {
			return err // a 400
		}
		c.Response().Header().Set("User", path.ID.String())
		return nil
	})
	get(e, "/users/usr_01FZG96YPZK4SANAG1ZM5T2K9Z", "/users/42")
	// Output:
	// 200 usr_01FZG96YPZK4SANAG1ZM5T2K9Z
	// 400
}
