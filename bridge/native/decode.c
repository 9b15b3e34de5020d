/* Turns a request into Python values. Protocol.java describes it. Nothing in it is trusted. */
#include <string.h>

#include "engine.h"

static PyObject *decode(struct message *in, int depth);

static PyObject *malformed(void) { return py_raise(*py.ValueError, "the request is malformed"); }

static bool read_word(struct message *in, int64_t *word) {
  if (in->at >= in->capacity) return malformed();
  *word = in->words[in->at++];
  return true;
}

/* Reads how many items follow, of which `per_word` fit in one word. */
static bool read_count(struct message *in, int per_word, int64_t *count) {
  if (!read_word(in, count)) return false;
  return (*count >= 0 && *count <= (in->capacity - in->at) * per_word) || malformed();
}

static PyObject *decode_number(struct message *in, bool is_double) {
  int64_t word;
  double real;
  if (!read_word(in, &word)) return NULL;
  memcpy(&real, &word, sizeof real);
  return is_double ? py.PyFloat_FromDouble(real) : py.PyLong_FromLongLong(word);
}

static PyObject *decode_dtype(struct message *in) {
  int64_t ordinal;
  return read_word(in, &ordinal) ? py_hold(py.PyTuple_GetItem(python_side.dtypes, ordinal)) : NULL;
}

static PyObject *decode_scalar(struct message *in) {
  PyObject *found = decode_dtype(in);
  if (found == NULL) return NULL;
  py.Py_DecRef(found); /* The table holds it. */
  NumpyDtype *dtype = (NumpyDtype *)found;
  if (found == py.None || !strchr("fi", dtype->kind)) return malformed();
  PyObject *number = decode_number(in, dtype->kind == 'f');
  if (number == NULL) return NULL;
  PyObject *scalar = py.PyObject_CallFunctionObjArgs(dtype->scalar_type, number, NULL);
  py.Py_DecRef(number);
  return scalar;
}

static PyObject *decode_data(struct message *in, bool is_text) {
  int64_t size;
  int little_endian = -1;
  if (!read_count(in, 8, &size)) return NULL;
  const char *data = (const char *)(in->words + in->at);
  in->at += (size + 7) / 8;
  return is_text ? py.PyUnicode_DecodeUTF16(data, size, "surrogatepass", &little_endian)
                 : py.PyBytes_FromStringAndSize(data, size);
}

enum sequence { TUPLE_OF_LONGS, TUPLE, LIST };

static PyObject *decode_items(struct message *in, int64_t count, enum sequence kind, int depth) {
  PyObject *items = kind == LIST ? py.PyList_New(count) : py.PyTuple_New(count);
  for (int64_t i = 0; items != NULL && i < count; i++) {
    PyObject *item = kind == TUPLE_OF_LONGS ? decode_number(in, false) : decode(in, depth + 1);
    if (item == NULL) {
      py.Py_DecRef(items);
      return NULL;
    }
    (kind == LIST ? py.PyList_SetItem : py.PyTuple_SetItem)(items, i, item);
  }
  return items;
}

static PyObject *decode_sequence(struct message *in, enum sequence kind, int depth) {
  int64_t count;
  return read_count(in, 1, &count) ? decode_items(in, count, kind, depth) : NULL;
}

static PyObject *decode_slice(struct message *in, int depth) {
  PyObject *parts = decode_items(in, 3, TUPLE, depth);
  if (parts == NULL) return NULL;
  PyObject *slice = py.PySlice_New(py.PyTuple_GetItem(parts, 0), py.PyTuple_GetItem(parts, 1),
                                   py.PyTuple_GetItem(parts, 2));
  py.Py_DecRef(parts);
  return slice;
}

static PyObject *decode_map(struct message *in, int depth) {
  int64_t count;
  PyObject *map = read_count(in, 1, &count) ? py.PyDict_New() : NULL;
  for (; map != NULL && count > 0; count--) {
    PyObject *key = decode(in, depth + 1), *value = key == NULL ? NULL : decode(in, depth + 1);
    if (value == NULL || py.PyDict_SetItem(map, key, value) != 0) {
      py.Py_DecRef(map);
      map = NULL;
    }
    py.Py_DecRef(key);
    py.Py_DecRef(value);
  }
  return map;
}

static PyObject *decode(struct message *in, int depth) {
  int64_t tag;
  if (!read_word(in, &tag)) return NULL;
  if (tag > 0) return handle_find(tag);
  if (depth > PROTOCOL(MAX_DEPTH)) return py_raise(*py.ValueError, "a value nests too deeply");
  switch (tag) {
    case PROTOCOL(NULL): return py_hold(py.None);
    case PROTOCOL(TRUE): return py_hold(py.True);
    case PROTOCOL(FALSE): return py_hold(py.False);
    case PROTOCOL(ELLIPSIS): return py_hold(py.Ellipsis);
    case PROTOCOL(OBJECT): return py.PySequence_GetItem(in->slot, 0);
    case PROTOCOL(LONG): return decode_number(in, false);
    case PROTOCOL(DOUBLE): return decode_number(in, true);
    case PROTOCOL(DTYPE): return decode_dtype(in);
    case PROTOCOL(LONGS): return decode_sequence(in, TUPLE_OF_LONGS, depth);
    case PROTOCOL(LIST): return decode_sequence(in, LIST, depth);
    case PROTOCOL(MAP): return decode_map(in, depth);
    case PROTOCOL(STRING): return decode_data(in, true);
    case PROTOCOL(BYTES): return decode_data(in, false);
    case PROTOCOL(SCALAR): return decode_scalar(in);
    case PROTOCOL(SLICE): return decode_slice(in, depth);
    default: return malformed();
  }
}

PyObject *decode_request(struct message *request, int64_t *function) {
  request->at = 0;
  return read_word(request, function) ? decode_sequence(request, TUPLE, 0) : NULL;
}
