package states

// A Body reads a request's content. A use case takes one, and not the bytes, so that nothing large is read for a
// caller who may not write, and so that the use case knows how things stood when the request arrived.
type Body func() ([]byte, error)
