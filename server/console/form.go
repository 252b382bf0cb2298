package console

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/server/internal/web"
)

// A double click, a reload and the Back button all send a form again. Each form therefore has a nonce, which is new
// whenever the form is shown.
func newNonce(now time.Time) string { return fmt.Sprint(now.UnixMicro(), "-", rand.Text()) }

// seed is the same whenever this form is sent with these values, and unknown to anyone who lacks the secret. It is nil
// for a request without a nonce.
func (v *visit) seed(secret string) []byte {
	if v.form.Get("nonce") == "" {
		return nil
	}
	digest := hmac.New(sha256.New, []byte(secret))
	fmt.Fprint(digest, v.here(), " ", v.form.Encode())
	return digest.Sum(nil)
}

// once makes the form's change, unless this form has made it before.
func (v *visit) once(request func(context.Context) error) error {
	// At a second click the browser hangs up on the first, which must not stop halfway.
	ctx := context.WithoutCancel(v.Context())
	seed := v.seed(v.cookie(sessionCookie))
	if seed == nil {
		return request(ctx)
	}
	issued, _, _ := strings.Cut(v.form.Get("nonce"), "-")
	micros, _ := strconv.ParseInt(issued, 10, 64) // A broken nonce counts as an old one.
	return v.Commits.Once(ctx, uuid.NewSHA1(uuid.Nil, seed), time.UnixMicro(micros), request)
}

// field returns what a form sent, by either method.
func (v *visit) field(name string) string {
	return strings.TrimSpace(cmp.Or(v.form.Get(name), v.Query(name)))
}

func (v *visit) checkReason() error {
	if v.field("reason") == "" {
		return fault.Invalid.Errorf("give a reason, for whoever looks at this later")
	}
	return stack.ValidateReason(v.field("reason"))
}

// onceWithReason is [visit.once] for a form that asks for a reason.
func (v *visit) onceWithReason(request func(context.Context) error) error {
	if err := v.checkReason(); err != nil {
		return err
	}
	return v.once(request)
}

// explained returns the caller with a reason for the audit log, where a change has no sealed place for one.
func (v *visit) explained() auth.Caller {
	caller := v.Caller
	caller.Reason = v.field("reason")
	return caller
}

// showAgain shows a form once more, with what was typed and why that failed, unless another try could not help.
func (v *visit) showAgain(err error, offer func(*visit) error) error {
	if errors.Is(err, fault.Forbidden) || web.StatusOf(err) >= http.StatusInternalServerError {
		return err
	}
	v.rejected = err
	return offer(v)
}
