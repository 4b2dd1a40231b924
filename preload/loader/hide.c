#include "preload/loader/hide.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct dl_phdr_info object_t;

/* The first member is in this library, by which it knows itself. */
typedef struct search {
    const char *mark;
    object_t own;
} search_t;

static void *at(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): ELF gives addresses as numbers
}

/* The segment of that type which holds the address, or the first if that is 0. */
static const ElfW(Phdr) * find_segment(const object_t *object, ElfW(Word) type, uintptr_t address)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == type &&
            (!address || address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    return NULL;
}

static uintptr_t dynamic_value(const object_t *object, ElfW(Sxword) tag)
{
    const ElfW(Phdr) *segment = find_segment(object, PT_DYNAMIC, 0);
    for (const ElfW(Dyn) *entry = segment ? at(object->dlpi_addr + segment->p_vaddr) : NULL;
         entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The dynamic linker relocates these only where it can write. */
static void *dynamic_table(const object_t *object, ElfW(Sxword) tag)
{
    const uintptr_t value = dynamic_value(object, tag);
    return at(value && value < object->dlpi_addr ? object->dlpi_addr + value : value);
}

/* Symbol tables are read-only, and so are the whole pages of PT_GNU_RELRO. */
static void clear_word(const object_t *object, uintptr_t *word)
{
    const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t page = (uintptr_t)word & -page_size;
    const ElfW(Word) flags = find_segment(object, PT_LOAD, (uintptr_t)word)->p_flags;
    const bool is_writable =
        (flags & PF_W) && !find_segment(object, PT_GNU_RELRO, page + page_size - 1);
    const int protection = PROT_READ | (flags & PF_X ? PROT_EXEC : 0);
    if (mprotect(at(page), page_size, protection | PROT_WRITE) != 0)
        return;
    *word = 0;
    if (!is_writable)
        mprotect(at(page), page_size, protection);
}

static int find_own_object(object_t *object, size_t size, void *context)
{
    (void)size;
    search_t *search = context;
    search->own = *object;
    return find_segment(object, PT_LOAD, (uintptr_t)search->mark) != NULL;
}

/* Lookups pass over a symbol whose value is 0. */
static void clear_symbols(const object_t *own, void *scope)
{
    const char *const names = dynamic_table(own, DT_STRTAB);
    const ElfW(Word) count = ((const ElfW(Word) *)dynamic_table(own, DT_HASH))[1];
    ElfW(Sym) *const symbols = dynamic_table(own, DT_SYMTAB);
    for (ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++)
        if (symbol->st_value && strstr(names + symbol->st_name, "MPI") &&
            !dlsym(scope, names + symbol->st_name))
            clear_word(own, &symbol->st_value);
}

static bool is_visible_stub(const object_t *own, uintptr_t address)
{
    const ElfW(Word) count = ((const ElfW(Word) *)dynamic_table(own, DT_HASH))[1];
    const ElfW(Sym) *const symbols = dynamic_table(own, DT_SYMTAB);
    for (const ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++)
        if (own->dlpi_addr + symbol->st_value == address)
            return true;
    return false;
}

static int clear_weak_references(object_t *object, size_t size, void *context)
{
    (void)size;
    const object_t *const own = context;
    const ElfW(Sym) *const symbols = dynamic_table(object, DT_SYMTAB);
    const ElfW(Rela) *const relocations = dynamic_table(object, DT_RELA);
    const size_t count = dynamic_value(object, DT_RELASZ) / sizeof *relocations;
    /* The first DT_RELACOUNT of them name no symbol. */
    for (size_t i = dynamic_value(object, DT_RELACOUNT); i < count; i++) {
        const ElfW(Sym) *const symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        uintptr_t *const word = at(object->dlpi_addr + relocations[i].r_offset);
        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF && *word &&
            find_segment(own, PT_LOAD, *word) && !is_visible_stub(own, *word))
            clear_word(object, word);
    }
    return 0;
}

void nw_hide_stubs_lacking_in(void *scope)
{
    search_t search = {.mark = __func__};
    dl_iterate_phdr(find_own_object, &search);
    clear_symbols(&search.own, scope);
    dl_iterate_phdr(clear_weak_references, &search.own);
}
