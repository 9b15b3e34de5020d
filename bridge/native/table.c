/* A map from integers to Python objects. Every op looks up, adds and drops several entries, and a
 * dict, with its boxed keys, would cost as much as a small op itself. Python sees a mapping. */
#include <stdlib.h>

#include "engine.h"

enum { LEAST_CAPACITY = 256 };

struct entry {
  int64_t key;
  PyObject *value; /* NULL where the place is free. */
};

/* Open addressing with linear probing, at most half full. The capacity is a power of two. */
struct Table {
  PyObject head;
  struct entry *entries;
  size_t capacity, count;
};

static size_t home_of(const Table *table, int64_t key) {
  return ((uint64_t)key * UINT64_C(0x9E3779B97F4A7C15) >> 32) & (table->capacity - 1);
}

/* Returns the place of a key, or the free one where it belongs. */
static struct entry *place_of(const Table *table, int64_t key) {
  size_t at = home_of(table, key);
  while (table->entries[at].value != NULL && table->entries[at].key != key) {
    at = (at + 1) & (table->capacity - 1);
  }
  return &table->entries[at];
}

static bool resize(Table *table, size_t capacity) {
  struct entry *old = table->entries, *entries = calloc(capacity, sizeof *entries);
  size_t old_capacity = table->capacity;
  if (entries == NULL) return false;
  table->entries = entries;
  table->capacity = capacity;
  for (size_t i = 0; i < old_capacity; i++) {
    if (old[i].value != NULL) *place_of(table, old[i].key) = old[i];
  }
  free(old);
  return true;
}

PyObject *table_find(const Table *table, int64_t key) { return place_of(table, key)->value; }

bool table_put(Table *table, int64_t key, PyObject *value) {
  if (2 * table->count >= table->capacity && !resize(table, 2 * table->capacity)) {
    return py.PyErr_NoMemory();
  }
  struct entry *place = place_of(table, key);
  PyObject *replaced = place->value;
  *place = (struct entry){key, py_hold(value)};
  if (replaced == NULL) {
    table->count++;
  } else {
    py.Py_DecRef(replaced);
  }
  return true;
}

PyObject *table_take(Table *table, int64_t key) {
  struct entry *entries = table->entries;
  size_t mask = table->capacity - 1, gap = place_of(table, key) - entries;
  PyObject *value = entries[gap].value;
  if (value == NULL) return NULL;
  /* Moves back each later entry whose search would otherwise stop at the gap. */
  for (size_t at = (gap + 1) & mask; entries[at].value != NULL; at = (at + 1) & mask) {
    if (((at - home_of(table, entries[at].key)) & mask) >= ((at - gap) & mask)) {
      entries[gap] = entries[at];
      gap = at;
    }
  }
  entries[gap].value = NULL;
  if (--table->count < table->capacity / 16 && table->capacity > LEAST_CAPACITY) {
    resize(table, table->capacity / 2);
  }
  return value;
}

static bool as_key(PyObject *number, int64_t *key) {
  *key = py.PyLong_AsLongLong(number);
  return *key != -1 || py.PyErr_Occurred() == NULL;
}

static Py_ssize_t length(Table *self) { return self->count; }

static int contains(Table *self, PyObject *number) {
  int64_t key;
  return as_key(number, &key) ? table_find(self, key) != NULL : -1;
}

static PyObject *get_item(Table *self, PyObject *number) {
  int64_t key;
  if (!as_key(number, &key)) return NULL;
  PyObject *value = table_find(self, key);
  return value == NULL ? py_raise(*py.KeyError, "there is no such entry") : py_hold(value);
}

static int set_item(Table *self, PyObject *number, PyObject *value) {
  int64_t key;
  if (!as_key(number, &key)) return -1;
  if (value != NULL) return table_put(self, key, value) ? 0 : -1;
  py.Py_DecRef(table_take(self, key));
  return 0;
}

static PyObject *pop(PyObject *self, PyObject *args) {
  long long key;
  PyObject *otherwise = NULL;
  if (!py.PyArg_ParseTuple(args, "L|O", &key, &otherwise)) return NULL;
  PyObject *value = table_take((Table *)self, key);
  if (value != NULL) return value;
  return otherwise == NULL ? py_raise(*py.KeyError, "there is no such entry") : py_hold(otherwise);
}

/* Nothing in the loop can start a collection, so no finalizer changes the table meanwhile. */
static PyObject *snapshot(PyObject *self, PyObject *unused) {
  const Table *table = (Table *)self;
  PyObject *copy = py.PyDict_New();
  for (size_t i = 0; copy != NULL && i < table->capacity; i++) {
    if (table->entries[i].value == NULL) continue;
    PyObject *key = py.PyLong_FromLongLong(table->entries[i].key);
    if (key == NULL || py.PyDict_SetItem(copy, key, table->entries[i].value) != 0) {
      py.Py_DecRef(copy);
      copy = NULL;
    }
    py.Py_DecRef(key);
  }
  return copy;
}

Table *table_new(PyObject *module, const char *name) {
  static PyMethodDef methods[] = {
      {"pop", pop, METH_VARARGS}, {"snapshot", snapshot, METH_NOARGS}, {NULL}};
  static PyType_Slot slots[] = {{Py_mp_length, length},          {Py_mp_subscript, get_item},
                                {Py_mp_ass_subscript, set_item}, {Py_sq_contains, contains},
                                {Py_tp_methods, methods},        {0}};
  static PyType_Spec spec = {"ndbridge._native.Table", sizeof(Table), 0,
                             Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  static PyObject *type;
  if (type == NULL && (type = py.PyType_FromSpec(&spec)) == NULL) return NULL;
  Table *table = (Table *)py.PyType_GenericAlloc(type, 0);
  if (table == NULL) return NULL;
  if (!resize(table, LEAST_CAPACITY)) return (Table *)py.PyErr_NoMemory();
  return py.PyModule_AddObjectRef(module, name, &table->head) == 0 ? table : NULL;
}
