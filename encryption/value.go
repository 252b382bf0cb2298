package encryption

import "encoding/binary"

const valueHeaderSize = 1 + 4 + saltSize

// sealValue seals something small: a stack key or a secret.
func (g *generations) sealValue(purpose string, plain []byte) []byte {
	header := append(binary.BigEndian.AppendUint32([]byte{format}, g.newest), random(saltSize)...)
	return derive(g.keys[g.newest], purpose, header).Seal(header, make([]byte, nonceSize), plain, nil)
}

func (g *generations) openValue(purpose string, sealed []byte) (plain []byte, ok bool) {
	if len(sealed) < valueHeaderSize+tagSize || sealed[0] != format {
		return nil, false
	}
	parent, known := g.keys[binary.BigEndian.Uint32(sealed[1:])]
	if !known {
		return nil, false
	}
	header, body := sealed[:valueHeaderSize], sealed[valueHeaderSize:]
	plain, err := derive(parent, purpose, header).Open([]byte{}, make([]byte, nonceSize), body, nil)
	return plain, err == nil
}
