package tools

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/gin-gonic/gin"
	"github.com/go-playground/validator/v10"
	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/uid/publicid"
)

// places are the parts of a request that can hold an ID, which stands at the @.
var places = map[string]struct{ target, contentType, body, header string }{
	"path":    {target: "/path/@"},
	"query":   {target: "/query?id=@"},
	"pointer": {target: "/query?pointer=@"},
	"list":    {target: "/query?list=@"},
	"header":  {target: "/header", header: "@"},
	"form":    {target: "/body", contentType: "application/x-www-form-urlencoded", body: "id=@"},
	"parts":   {target: "/body", contentType: "multipart/form-data; boundary=b", body: "--b\r\nContent-Disposition: form-data; name=id\r\n\r\n@\r\n--b--"},
	"JSON":    {target: "/body", contentType: "application/json", body: `{"id":"@"}`},
	"number":  {target: "/body", contentType: "application/json", body: `{"id":@}`},
}

func send(t *testing.T, h http.Handler, place, id string) *httptest.ResponseRecorder {
	p, fill := places[place], strings.NewReplacer("@", id).Replace
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, fill(p.target), strings.NewReader(fill(p.body)))
	r.Header.Set("Content-Type", p.contentType)
	r.Header.Set("Order", fill(p.header))
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// checkBinding sends an ID in each of the places to a handler that replies with it in JSON.
// It must come back as it was sent, and a public ID must be refused as a number.
func checkBinding[ID anyID](t *testing.T, h http.Handler, where ...string) {
	text := fmt.Sprint(as[ID](number))
	for _, place := range where {
		assert.Equal(t, `"`+text+`"`, strings.TrimSpace(send(t, h, place, text).Body.String()), place)
	}
	if text != public {
		return
	}
	if slices.Contains(where, "JSON") {
		where = append(where, "number")
	}
	for _, place := range where {
		w := send(t, h, place, decimal)
		assert.Contains(t, []int{http.StatusBadRequest, http.StatusUnprocessableEntity}, w.Code, place)
		assert.NotContains(t, w.Body.String(), public, place)
	}
}

// A request has an ID in one of its fields.
type request[ID anyID] struct {
	ID      ID   `json:"id" form:"id" uri:"id" param:"id" query:"id" header:"Order"`
	Pointer *ID  `form:"pointer" query:"pointer"`
	List    []ID `form:"list" query:"list"`
}

func (r request[ID]) id() ID {
	switch {
	case r.Pointer != nil:
		return *r.Pointer
	case r.List != nil:
		return r.List[0]
	}
	return r.ID
}

func TestGin(t *testing.T) { forBoth(t, testGin[typedID], testGin[OrderID]) }

func testGin[ID anyID](t *testing.T) {
	gin.SetMode(gin.TestMode)
	router := gin.New()
	for route, bind := range map[string]func(*gin.Context, any) error{
		"/path/:id": (*gin.Context).BindUri, "/query": (*gin.Context).BindQuery, "/header": (*gin.Context).BindHeader, "/body": (*gin.Context).Bind,
	} {
		router.POST(route, func(c *gin.Context) {
			var r request[ID]
			if bind(c, &r) == nil {
				c.JSON(http.StatusOK, r.id())
			}
		})
	}
	checkBinding[ID](t, router, "path", "query", "pointer", "list", "header", "form", "parts", "JSON")

	var required struct {
		ID ID `binding:"required"`
	}
	c := gin.Context{Request: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("{}"))}
	assert.ErrorContains(t, c.ShouldBindJSON(&required), "'required' tag")
}

func TestEcho(t *testing.T) { forBoth(t, testEcho[typedID], testEcho[OrderID]) }

func testEcho[ID anyID](t *testing.T) {
	router, binder := echo.New(), new(echo.DefaultBinder)
	for route, bind := range map[string]func(echo.Context, any) error{
		"/path/:id": echo.Context.Bind, "/query": binder.BindQueryParams, "/header": binder.BindHeaders, "/body": echo.Context.Bind,
	} {
		router.POST(route, func(c echo.Context) error {
			var r request[ID]
			if err := bind(c, &r); err != nil {
				return err
			}
			return c.JSON(http.StatusOK, r.id())
		})
	}
	checkBinding[ID](t, router, "path", "query", "pointer", "list", "header", "form", "parts", "JSON")
}

func TestValidator(t *testing.T) { forBoth(t, testValidator[typedID], testValidator[OrderID]) }

func testValidator[ID anyID](t *testing.T) {
	type form struct {
		ID   ID   `validate:"required"`
		List []ID `validate:"unique,dive,required"`
	}
	v := validator.New()
	_, ids := twoOrders[ID]()
	require.NoError(t, v.Struct(form{ids[0], ids}))
	for _, bad := range []form{{}, {ids[0], make([]ID, 1)}, {ids[0], []ID{ids[0], ids[0]}}} {
		err := v.Struct(bad)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), decimal)
	}
}

// route adds a huma operation that replies with the ID that pick finds in its input.
func route[Input any, ID anyID](api huma.API, path string, pick func(*Input) ID) {
	huma.Post(api, path, func(_ context.Context, in *Input) (*struct{ Body ID }, error) {
		return &struct{ Body ID }{pick(in)}, nil
	})
}

func newHuma() (huma.API, http.Handler) {
	mux := http.NewServeMux()
	return humago.New(mux, huma.DefaultConfig("orders", "1")), mux
}

func TestHumaBodies(t *testing.T) { forBoth(t, testHumaBodies[typedID], testHumaBodies[OrderID]) }

func testHumaBodies[ID anyID](t *testing.T) {
	type input struct {
		Body struct {
			ID ID `json:"id"`
		}
	}
	api, h := newHuma()
	route(api, "/body", func(in *input) ID { return in.Body.ID })
	checkBinding[ID](t, h, "JSON")
	assert.Equal(t, huma.TypeString, api.OpenAPI().Paths["/body"].Post.Responses["200"].Content["application/json"].Schema.Type)
}

// huma copies a parameter into a string as it came, so the check is that of the ID method.
func TestHumaParameters(t *testing.T) {
	type input struct {
		Path   OrderID   `path:"id"`
		Query  OrderID   `query:"id"`
		List   []OrderID `query:"list"`
		Header OrderID   `header:"Order"`
	}
	api, h := newHuma()
	for _, path := range []string{"/path/{id}", "/{id}"} {
		huma.Post(api, path, func(_ context.Context, in *input) (*struct{ Body OrderID }, error) {
			id, err := cmp.Or(append(in.List, in.Query, in.Header, in.Path)...).ID()
			if err != nil {
				return nil, huma.Error422UnprocessableEntity(err.Error())
			}
			return &struct{ Body OrderID }{publicid.From[orderKind](id)}, nil
		})
	}
	checkBinding[OrderID](t, h, "path", "query", "list", "header")
}

type OrderParam struct{ OrderID }

func TestHumaParametersInAStruct(t *testing.T) {
	type input struct {
		ID OrderParam `path:"id"`
	}
	type query struct {
		ID   OrderParam   `query:"id"`
		List []OrderParam `query:"list"`
	}
	type typed struct {
		ID struct{ typedID } `path:"id"`
	}
	api, h := newHuma()
	route(api, "/path/{id}", func(in *input) OrderID { return in.ID.OrderID })
	route(api, "/query", func(in *query) OrderID { return append(in.List, in.ID)[0].OrderID })
	checkBinding[OrderID](t, h, "path", "query", "list")

	api, h = newHuma()
	route(api, "/path/{id}", func(in *typed) typedID { return in.ID.typedID })
	checkBinding[typedID](t, h, "path")
}
