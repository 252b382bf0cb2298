// Package console_test uses the console in headless Chromium, beside the real Pulumi CLI.
package console_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/test/pulumitest"
	"github.com/statekeep/statekeep/test/tools"
)

func TestMain(m *testing.M) { pulumitest.Main(m) }

const patience = time.Minute

// A browser is one person's. The test fails if it ever has to block something, or a script throws.
type browser struct {
	t   *testing.T
	ctx context.Context

	mutex      sync.Mutex
	complaints []string
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(tools.Chromium.Require(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	b := &browser{t: t}
	ctx, stop := chromedp.NewContext(allocator, chromedp.WithListener(b.hear))
	t.Cleanup(func() {
		stop()
		stopAllocator()
		b.mutex.Lock()
		defer b.mutex.Unlock()
		require.Empty(t, b.complaints)
	})
	b.ctx = ctx
	require.NoError(t, chromedp.Do(ctx)) // without a deadline, which would end the browser too
	return b
}

// newTab shares the browser's cookies, and its complaints.
func (b *browser) newTab() *browser {
	b.t.Helper()
	ctx, stop := chromedp.NewContext(b.ctx, chromedp.WithListener(b.hear))
	b.t.Cleanup(stop)
	require.NoError(b.t, chromedp.Do(ctx))
	return &browser{t: b.t, ctx: ctx}
}

func (b *browser) comeToFront() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, page.BringToFront, struct{}{})
	require.NoError(b.t, err)
}

// provoked matches the failures that tests cause.
var provoked = regexp.MustCompile(`responded with a status of 4|ERR_CONNECTION_REFUSED`)

func (b *browser) hear(event any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch e := event.(type) {
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" && !provoked.MatchString(e.Entry.Text) {
			b.complaints = append(b.complaints, e.Entry.Text+" "+e.Entry.URL)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, e.ExceptionDetails.Text)
	}
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func (b *browser) withoutScripts() *browser {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled,
		emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(b.t, err)
	return b
}

// leave takes a step that leads to another page, and waits for that.
func (b *browser) leave(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	_, err := chromedp.RunResponse(ctx, step)
	require.NoError(b.t, err)
}

func (b *browser) open(url string) { b.t.Helper(); run(b, chromedp.Navigate(url)) }

// click follows the first link or button that has the words in its text or its label.
func (b *browser) click(words string) {
	b.t.Helper()
	path := fmt.Sprintf(`(//*[local-name() = "a" or self::button][contains(normalize-space(), `+
		`%q) or contains(@aria-label, %[1]q)])[1]`, words)
	require.True(b.t, run(b, chromedp.Evaluate[bool](fmt.Sprintf(
		`!!document.evaluate(%q, document, null, 9).singleNodeValue`, path))), "no %q in:\n%s", words, b.text())
	b.leave(chromedp.Click(path))
}

func (b *browser) fill(name, text string) {
	b.t.Helper()
	run(b, chromedp.SendKeys(chromedp.CSS("[name="+name+"]"), text))
}

func (b *browser) signIn(url, token string) {
	b.t.Helper()
	b.open(url)
	b.fill("token", token)
	b.click("Sign in with a token")
}

// tabTo presses Tab until what has the focus has the words in its text or its name.
func (b *browser) tabTo(words string) {
	b.t.Helper()
	for range 60 {
		run(b, chromedp.KeyEvent(kb.Tab))
		if strings.Contains(run(b, chromedp.Evaluate[string](
			`(e => e === document.body ? "" : e.textContent + e.name)(document.activeElement)`)), words) {
			return
		}
	}
	require.FailNow(b.t, "the keyboard does not reach "+words)
}

func (b *browser) text() string {
	b.t.Helper()
	return strings.Join(strings.Fields(run(b, chromedp.Evaluate[string](`document.body.innerText`))), " ")
}

func (b *browser) sees(phrases ...string) {
	b.t.Helper()
	text := b.text()
	for _, phrase := range phrases {
		require.Contains(b.t, text, phrase)
	}
}

// awaits is sees for a page that changes by itself.
func (b *browser) awaits(phrase string) {
	b.t.Helper()
	require.Eventually(b.t, func() bool {
		// it fails while a page loads
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`))
		return strings.Contains(strings.Join(strings.Fields(text), " "), phrase)
	}, patience, 100*time.Millisecond, phrase)
}
