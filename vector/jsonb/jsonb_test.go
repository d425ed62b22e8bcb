package jsonb

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

func TestNormalize(t *testing.T) {
	for text, want := range map[string]string{
		` { "bb":1,"a" :[ ],"c":{}, "bb":[1,2] } `: `{"a": [], "c": {}, "bb": [1, 2]}`,
		`{"z":{"b":1,"a":2},"\n":0,"\u007a\/":3}`:  `{"\n": 0, "z": {"a": 2, "b": 1}, "z/": 3}`,
		`[1e2,1.50E+1,-0,-0.0,12e-4,0.05e2,0e5]`:   `[100, 15.0, 0, 0.0, 0.0012, 5, 0]`,
		`"\ud83d\ude00\u00e9\u001F\t"`:             `"😀é\u001f\t"`,
		`[true,false,null,-1.10]`:                  `[true, false, null, -1.10]`,
	} {
		got, err := Normalize([]byte(">"), []byte(text))
		if err != nil || string(got) != ">"+want {
			t.Errorf("Normalize(%s) = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestValidJSONThatIsRefused(t *testing.T) {
	tooDeep := strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1)
	for text, want := range map[string]sqlerr.Code{
		`"\u0000"`: sqlerr.UntranslatableCharacter,
		`"\ud83d"`: sqlerr.InvalidTextRepresentation,
		`1e999999`: sqlerr.NumericValueOutOfRange,
		"\"\xff\"": sqlerr.CharacterNotInRepertoire,
		tooDeep:    sqlerr.StatementTooComplex,
	} {
		if _, err := Normalize(nil, []byte(text)); !sqlerr.Is(err, want) {
			t.Errorf("Normalize(%.20s) = %v, want %s", text, err, want)
		}
	}
}

func TestValidateAgreesWithEncodingJSON(t *testing.T) {
	tokens := strings.Split(`[ ] { } , : "a" "a": " \ \n \u12 0 1 - . e + true nul null [1,2] {"k":1}`+" \n", " ")
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		var text []byte
		for range random.IntN(7) {
			text = append(text, tokens[random.IntN(len(tokens))]...)
		}
		if err := Validate(text); (err == nil) != json.Valid(text) {
			t.Fatalf("Validate(%q) = %v", text, err)
		}
		// Navigation must end, and stay in bounds, whatever the text.
		if Len(text) > len(text) || len(Field(text, []byte("a"))) > len(text) {
			t.Fatalf("navigation left %q", text)
		}
	}
}

func TestCompareAndHash(t *testing.T) {
	ascending := [][]string{
		{`[]`}, {`null`}, {`"\n"`}, {`"A"`}, {`"a"`}, {`"a b"`}, {`-10`}, {`-9.5`, `-9.50`}, {`0`, `0.0`}, {`0.05`},
		{`1`, `1.00`}, {`10`, `10.0`}, {`false`}, {`true`}, {`[null]`}, {`[1]`, `[1.0]`}, {`[[]]`}, {`[0, 0]`},
		{`{}`}, {`{"aa": 1}`}, {`{"b": 1}`, `{"b": 1.0}`}, {`{"b": 2}`}, {`{"a": 1, "b": 1}`},
	}
	for i, left := range ascending {
		for j, right := range ascending {
			a, b := []byte(left[0]), []byte(right[len(right)-1])
			if got := Compare(a, b); got != cmp.Compare(i, j) || (Hash(a) == Hash(b)) != (i == j) {
				t.Errorf("%s and %s: order %d, hashes %x and %x", a, b, got, Hash(a), Hash(b))
			}
		}
	}
}

func TestNavigation(t *testing.T) {
	object := []byte(` { "a" : 1 , "l\u0069st": [ "]" , {"x":[ ]} ,3 ] , "a":2} `)
	list := Field(object, []byte("list"))
	for i, c := range []struct {
		got  []byte
		want string
	}{
		{Field(object, []byte("a")), `2`}, {UniqueField(object, []byte("a")), `1`}, {Field(list, nil), ``},
		{Element(list, 0), `"]"`}, {Element(list, 1), `{"x":[ ]}`}, {Element(list, -1), `3`},
		{Element(list, 3), ``}, {Element(list, -4), ``}, {Element(object, 0), ``},
	} {
		if string(c.got) != c.want {
			t.Errorf("case %d: got %s, want %s", i, c.got, c.want)
		}
	}
	if allocations := testing.AllocsPerRun(10, func() { Element(Field(object, []byte("list")), -2) }); allocations > 0 {
		t.Errorf("navigation allocates %v times", allocations)
	}
}
