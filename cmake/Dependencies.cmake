# Finding outside libraries, and what configuring ends with: each optional part, and why it is left
# out if it is.

# nearwire_require(PREFIX MODULE DEBIAN-PACKAGE) is pkg_check_modules, with a remedy in its error.
macro(nearwire_require prefix module package)
    pkg_check_modules(${prefix} IMPORTED_TARGET ${module})
    if(NOT ${prefix}_FOUND)
        message(FATAL_ERROR "pkg-config finds no ${module}: install it (${package} on Debian), or "
                            "add its folder to PKG_CONFIG_PATH")
    endif()
endmacro()

# nearwire_report(PART BUILT-WITH OBSTACLE): an empty OBSTACLE means that the part is built.
function(nearwire_report part built_with obstacle)
    if(obstacle)
        set(verdict "left out: ${obstacle}")
    else()
        set(verdict "built with ${built_with}")
    endif()
    set_property(GLOBAL APPEND_STRING PROPERTY NEARWIRE_SUMMARY "\n     ${part}: ${verdict}")
endfunction()

# nearwire_find_optional(PREFIX PART MODULE) is pkg_check_modules, unless NEARWIRE_<PREFIX> is off.
macro(nearwire_find_optional prefix part module)
    set(obstacle "")
    if(NOT NEARWIRE_${prefix})
        set(${prefix}_FOUND "" CACHE INTERNAL "")
        set(${prefix}_LDFLAGS "" CACHE INTERNAL "")
        set(obstacle "NEARWIRE_${prefix} is off")
    else()
        pkg_check_modules(${prefix} IMPORTED_TARGET GLOBAL ${module})
        if(NOT ${prefix}_FOUND)
            set(obstacle "pkg-config finds no ${module}")
        endif()
    endif()
    nearwire_report("${part}" "${${prefix}_MODULE_NAME} ${${prefix}_VERSION}" "${obstacle}")
endmacro()

function(nearwire_print_summary)
    get_property(summary GLOBAL PROPERTY NEARWIRE_SUMMARY)
    message(STATUS "nearwire ${PROJECT_VERSION}${summary}")
endfunction()
