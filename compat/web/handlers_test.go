// Package web_test checks that net/http, Gin and Echo bind IDs from a request.
package web_test

import (
	"encoding/json"
	"net/http"

	"github.com/gin-gonic/gin"
	echo4 "github.com/labstack/echo/v4"
	"github.com/labstack/echo/v5"

	"github.com/pkid-go/pkid/idtype"
)

// request has an ID in each place, with the tags of Gin and Echo. Each handler
// answers with what it bound.
type request[I any] struct {
	Path   I   `uri:"id" param:"id" form:"-" json:"-"`
	After  *I  `uri:"-" form:"after" query:"after" json:"-"`
	Among  []I `uri:"-" form:"among" query:"among" json:"-"`
	Owner  I   `uri:"-" form:"-" json:"owner"`
	Others []I `uri:"-" form:"-" json:"others"`
}

func (r request[I]) answer() []any { return []any{r.Path, r.After, r.Among, r.Owner, r.Others} }

func standardHandler[I idtype.Key[I]]() http.Handler {
	bind := func(r *http.Request) (req request[I], err error) {
		if req.Path, err = idtype.Parse[I](r.PathValue("id")); err != nil {
			return req, err
		}
		query := r.URL.Query()
		if query.Has("after") {
			after, err := idtype.Parse[I](query.Get("after"))
			if err != nil {
				return req, err
			}
			req.After = &after
		}
		for _, text := range query["among"] {
			id, err := idtype.Parse[I](text)
			if err != nil {
				return req, err
			}
			req.Among = append(req.Among, id)
		}
		err = json.NewDecoder(r.Body).Decode(&req)
		return req, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("DELETE /things/{id}", func(w http.ResponseWriter, r *http.Request) {
		req, err := bind(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(req.answer())
	})
	return mux
}

func ginHandler[I any]() http.Handler {
	router := gin.New()
	router.DELETE("/things/:id", func(c *gin.Context) {
		var req request[I]
		if c.BindUri(&req) == nil && c.BindQuery(&req) == nil && c.BindJSON(&req) == nil {
			c.JSON(http.StatusOK, req.answer())
		}
	})
	return router
}

// The method is DELETE because for it Echo's Bind reads path, query and body.
func echoHandler[I any]() http.Handler {
	e := echo.New()
	e.DELETE("/things/:id", func(c *echo.Context) error {
		var req request[I]
		if err := c.Bind(&req); err != nil {
			return err
		}
		return c.JSON(http.StatusOK, req.answer())
	})
	return e
}

func echo4Handler[I any]() http.Handler {
	e := echo4.New()
	e.DELETE("/things/:id", func(c echo4.Context) error {
		var req request[I]
		if err := c.Bind(&req); err != nil {
			return err
		}
		return c.JSON(http.StatusOK, req.answer())
	})
	return e
}
