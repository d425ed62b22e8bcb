package textfn

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/function"
	"github.com/flowsql/flowsql/vector/function/textfn/rowwise"
	"github.com/flowsql/flowsql/vector/pgtext"
)

func encodings() []function.Function {
	return []function.Function{
		define("md5", "The MD5 digest, in hexadecimal.", rowwise.Appending(md5Hex, text, text), rowwise.Appending(md5Hex, text, bytea)),
		define("sha224", "The SHA-224 digest.", digest(sha256.New224)),
		define("sha256", "The SHA-256 digest.", digest(sha256.New)),
		define("sha384", "The SHA-384 digest.", digest(sha512.New384)),
		define("sha512", "The SHA-512 digest.", digest(sha512.New)),
		define("encode", "Bytes as text, in the format base64, hex or escape.", rowwise.Appending(encode, text, bytea, text)),
		define("decode", "The bytes that text stands for, in the format base64, hex or escape.", rowwise.Appending(decode, bytea, text, text)),
		define("convert_from", "Bytes in the encoding UTF8 as text.", rowwise.Appending(convert, text, bytea, text)),
		define("convert_to", "Text as bytes in the encoding UTF8.", rowwise.Appending(convert, bytea, text, text)),
		define("get_byte", "The byte at an index, counted from 0.", function.Signature(rowwise.Compute(int4, getByte), int4, bytea, int4)),
		define("get_bit", "The bit at an index, counted from 0 and from the low end of each byte.",
			function.Signature(rowwise.Compute(int4, getBit), int4, bytea, vector.Int8)),
		define("set_bit", "Replaces the bit at an index, counted as for get_bit.", rowwise.Appending(setBit, bytea, bytea, vector.Int8, int4)),
		define("bit_count", "The number of bits that are set.", function.Signature(rowwise.Compute(vector.Int8, countBits), vector.Int8, bytea)),
		define("set_byte", "Replaces the byte at an index, counted from 0.", rowwise.Appending(setByte, bytea, bytea, int4, int4)),
	}
}

func md5Hex(dst []byte, row *function.Row) ([]byte, error) {
	sum := md5.Sum(row.Bytes(0))
	return hex.AppendEncode(dst, sum[:]), nil
}

func digest(newHash func() hash.Hash) function.Overload {
	return function.Stateful(func() function.Kernel {
		h := newHash()
		return rowwise.Append(bytea, 1, func(dst []byte, row *function.Row) ([]byte, error) {
			h.Reset()
			h.Write(row.Bytes(0))
			return h.Sum(dst), nil
		})
	}, bytea, bytea)
}

func unknownFormat(name []byte) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized encoding: "%s"`, name).WithHint("Use base64, hex or escape.")
}

func encode(dst []byte, row *function.Row) ([]byte, error) {
	switch data := row.Bytes(0); string(appendLower(dst, row.Bytes(1))) {
	case "hex":
		return hex.AppendEncode(dst, data), nil
	case "base64":
		const bytesPerLine = 57
		for ; len(data) >= bytesPerLine; data = data[bytesPerLine:] {
			dst = append(base64.StdEncoding.AppendEncode(dst, data[:bytesPerLine]), '\n')
		}
		return base64.StdEncoding.AppendEncode(dst, data), nil
	case "escape":
		return appendEscaped(dst, data), nil
	}
	return nil, unknownFormat(row.Bytes(1))
}

func appendEscaped(dst, data []byte) []byte {
	for _, c := range data {
		switch {
		case c == 0 || c >= utf8.RuneSelf:
			dst = append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		case c == '\\':
			dst = append(dst, c, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func decode(dst []byte, row *function.Row) ([]byte, error) {
	var err error
	switch encoded := row.Bytes(0); string(appendLower(dst, row.Bytes(1))) {
	case "hex":
		for word := range bytes.FieldsSeq(encoded) {
			if dst, err = hex.AppendDecode(dst, word); err != nil {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal data: "%.60s"`, word)
			}
		}
		return dst, nil
	case "base64":
		if bytes.ContainsAny(encoded, " \t") {
			encoded = bytes.Join(bytes.Fields(encoded), nil)
		}
		if dst, err = base64.StdEncoding.AppendDecode(dst, encoded); err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid base64 sequence: "%.60s"`, encoded)
		}
		return dst, nil
	case "escape":
		return appendUnescaped(dst, encoded)
	}
	return nil, unknownFormat(row.Bytes(1))
}

func appendUnescaped(dst, encoded []byte) ([]byte, error) {
	for {
		plain, rest, found := bytes.Cut(encoded, []byte(`\`))
		if dst = append(dst, plain...); !found {
			return dst, nil
		}
		if encoded, found = bytes.CutPrefix(rest, []byte(`\`)); found {
			dst = append(dst, '\\')
			continue
		}
		code, err := strconv.ParseUint(string(rest[:min(len(rest), 3)]), 8, 8)
		if err != nil || len(rest) < 3 {
			return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		dst, encoded = append(dst, byte(code)), rest[3:]
	}
}

func convert(dst []byte, row *function.Row) ([]byte, error) {
	switch string(appendLower(dst, row.Bytes(1))) {
	case "utf8", "utf-8", "unicode", "sql_ascii":
		return append(dst, row.Bytes(0)...), pgtext.ValidateText(row.Bytes(0))
	}
	return nil, sqlerr.Unsupported(`the encoding "%s"`, row.Bytes(1)).WithHint("Only UTF8 can be used.")
}

func getByte(row *function.Row) (int32, error) {
	data, index := row.Bytes(0), intArg(row, 1)
	if index < 0 || index >= len(data) {
		return 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", index, len(data)-1)
	}
	return int32(data[index]), nil
}

func setByte(dst []byte, row *function.Row) ([]byte, error) {
	if _, err := getByte(row); err != nil {
		return nil, err
	}
	dst = append(dst, row.Bytes(0)...)
	dst[intArg(row, 1)] = byte(intArg(row, 2))
	return dst, nil
}

func getBit(row *function.Row) (int32, error) {
	data, index := row.Bytes(0), function.Arg[int64](row, 1)
	if index < 0 || index >= 8*int64(len(data)) {
		return 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", index, 8*len(data)-1)
	}
	return int32(data[index/8] >> (index % 8) & 1), nil
}

func setBit(dst []byte, row *function.Row) ([]byte, error) {
	old, err := getBit(row)
	index, bit := function.Arg[int64](row, 1), function.Arg[int32](row, 2)
	if err != nil {
		return nil, err
	}
	if bit != 0 && bit != 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "new bit must be 0 or 1")
	}
	dst = append(dst, row.Bytes(0)...)
	dst[index/8] ^= byte(old^bit) << (index % 8)
	return dst, nil
}

func countBits(row *function.Row) (count int64, _ error) {
	for _, c := range row.Bytes(0) {
		count += int64(bits.OnesCount8(c))
	}
	return count, nil
}
