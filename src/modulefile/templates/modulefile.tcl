#%Module1.0
# {{ spec.short_spec|replace("\n", " ")|replace("\r", " ") }}
# Written by rpm-spack. A refresh discards any edits.

{% block header %}
module-whatis {{ short_description|tcl }}
proc ModulesHelp {} {
    puts stderr {{ (spec.name ~ " " ~ spec.version ~ " for " ~ spec.target)|tcl }}
{% for line in (long_description or "")|textwrap(72) %}
    puts stderr {{ line|tcl }}
{% endfor %}
{% if configure_options %}
    puts stderr {{ ("Configure options: " ~ configure_options)|tcl }}
{% endif %}
}
{% endblock %}

{% block provides %}
{% for name in provides %}
family {{ name|tcl }}
{% endfor %}
{% for path in unlocked_paths %}
prepend-path MODULEPATH {{ path|tcl }}
{% endfor %}
{% if has_conditional_modifications %}
{% for name in missing %}
set {{ name }}_name [getenv MODULES_{{ name|upper }}_NAME]
set {{ name }}_version [getenv MODULES_{{ name|upper }}_VERSION]
{% endfor %}
{% for condition, parts in conditionally_unlocked_paths %}
if { {{ condition }} } { prepend-path MODULEPATH [file join {{ parts }}] }
{% endfor %}
{% for name in provides %}
setenv MODULES_{{ name|upper }}_NAME {{ name_part|tcl }}
setenv MODULES_{{ name|upper }}_VERSION {{ version_part|tcl }}
{% endfor %}
{% endif %}
{% endblock %}
{% block autoloads %}
{% if autoload %}
# Environment Modules has depends-on only from 5.1.
if {[info commands depends-on] eq ""} { proc depends-on {name} { module load $name } }
{% for name in autoload %}
depends-on {{ name|tcl }}
{% endfor %}
{% endif %}
{% endblock %}
{% block prerequisite %}
{% for name in prerequisites %}
prereq {{ name|tcl }}
{% endfor %}
{% endblock %}
{% block conflict %}
{% for name in conflicts %}
conflict {{ name|tcl }}
{% endfor %}
{% endblock %}
{% block environment %}
{% for kind, change in environment_modifications %}
{% if kind == "SetEnv" %}
setenv {{ change.name }} {{ change.value|tcl }}
{% elif kind == "UnsetEnv" %}
unsetenv {{ change.name }}
{% else %}
{{ "prepend" if kind == "PrependPath" else "remove" if kind == "RemovePath" else "append" }}-path -d {{ change.separator|tcl }} {{ change.name }} {{ change.value|tcl }}
{% endif %}
{% endfor %}
{% if has_manpath_modifications %}
# The empty entry keeps the system's manual pages.
append-path MANPATH ""
{% endif %}
{% endblock %}

{% block footer %}
{{ footer }}
{% endblock %}
