package tfe

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/rs/zerolog"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/server/internal/web"
)

const mediaType = "application/vnd.api+json"

// A resource is one object of JSON:API.
type resource[Attributes any] struct {
	Type       string     `json:"type"`
	ID         string     `json:"id"`
	Attributes Attributes `json:"attributes,omitzero"`
}

// A document is a body, or a relationship within one.
type document[Data any] struct {
	Data Data `json:"data"`
}

type pagination struct {
	CurrentPage int  `json:"current-page"`
	NextPage    *int `json:"next-page"`
	TotalPages  int  `json:"total-pages"`
	TotalCount  int  `json:"total-count"`
}

type list[Item any] struct {
	Data []Item `json:"data"`
	Meta struct {
		Pagination pagination `json:"pagination"`
	} `json:"meta"`
}

func reply[Data any](x *web.Exchange, status int, data Data) error {
	x.AnswerAs(mediaType, status, rawjson.Encode(document[Data]{data}))
	return nil
}

// replyList puts all items on one page. Pages go by number, so a change between two of them would drop an item.
func replyList[Item any](x *web.Exchange, items []Item) error {
	page, err := x.QueryNumber("page[number]")
	if err != nil {
		return err
	}
	var answer list[Item]
	answer.Meta.Pagination = pagination{CurrentPage: max(1, page), TotalPages: 1, TotalCount: len(items)}
	if page <= 1 {
		answer.Data = items
	}
	x.AnswerAs(mediaType, http.StatusOK, rawjson.Encode(answer))
	return nil
}

func readData[Data any](x *web.Exchange, limit web.Limit) (Data, error) {
	body, err := web.Read[document[Data]](x, limit)
	return body.Data, err
}

// A statusError asks for another status than the kind of its error has.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// absent lets an error of the kind [fault.NotFound] be answered with 404.
func absent(err error) error {
	if errors.Is(err, fault.NotFound) {
		return statusError{err, http.StatusNotFound}
	}
	return err
}

type failure struct {
	Status string `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

// fail picks the status with which a client shows the reason, and does no harm.
func fail(x *web.Exchange, status int, err error) {
	detail := fault.Message(err)
	asked, hasAsked := errors.AsType[statusError](err)
	switch {
	case hasAsked:
		status = asked.status
	case status == http.StatusNotFound:
		status = http.StatusGone
	case status == http.StatusUnauthorized && x.Request.Header.Get("Authorization") != "":
		status = http.StatusForbidden // The clients drop the body of a 401.
	case fault.IsDamage(err):
		status = http.StatusUnprocessableEntity // They would repeat a 5xx for six minutes.
		zerolog.Ctx(x.Context()).Error().Err(err).Msg("the store is damaged")
	}
	// `terraform output` retries only if the text has "service unavailable".
	title := strings.ToLower(http.StatusText(status))
	x.AnswerAs(mediaType, status, rawjson.Encode(struct {
		Errors []failure `json:"errors"`
	}{[]failure{{Status: fmt.Sprint(status), Title: title, Detail: detail}}}))
}
