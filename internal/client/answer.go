package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// decode reads the JSON of an answer, and closes its body.
func decode[Answer any](response *http.Response, err error) (Answer, error) {
	var answer Answer
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("reading the server's answer: %w", err)
	}
	return answer, nil
}

// stream hands the body of an answer to the caller, who must close it.
func stream(response *http.Response, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// A serverError is an answer with a status other than 200.
type serverError struct {
	status  int
	message string
}

func (e *serverError) Error() string { return e.message }

func errorOf(response *http.Response, login Login) error {
	message := messageOf(response)
	if message == "" {
		message = "the server answered " + response.Status
	}
	if response.StatusCode == http.StatusUnauthorized {
		message += fmt.Sprintf(": set STATEKEEP_TOKEN to a token for %s, or run `pulumi login` again",
			withoutCredentials(login.URL))
	}
	return &serverError{status: response.StatusCode, message: message}
}

// messageOf returns the message of a failed answer. A proxy's answer has none.
func messageOf(response *http.Response) string {
	var failure Error
	_ = json.NewDecoder(response.Body).Decode(&failure) // Without a message, the status says all.
	return failure.Message
}

// isRefusal reports whether the server has refused a request, so that sending it again would not help.
func isRefusal(err error) bool {
	failure, answered := errors.AsType[*serverError](err)
	return answered && failure.status < http.StatusInternalServerError
}

// StatusOf returns the status with which the server has refused a request, or 0 for any other error.
func StatusOf(err error) int {
	if failure, answered := errors.AsType[*serverError](err); answered {
		return failure.status
	}
	return 0
}
