-- -*- lua -*-
-- {{ spec.short_spec|replace("\n", " ")|replace("\r", " ") }}
-- Written by rpm-spack. A refresh discards any edits.

{% block header %}
whatis({{ ("Name : " ~ spec.name)|lua }})
whatis({{ ("Version : " ~ spec.version)|lua }})
whatis({{ ("Target : " ~ spec.target)|lua }})
whatis({{ ("Short description : " ~ short_description)|lua }})
{% if configure_options %}
whatis({{ ("Configure options : " ~ configure_options)|lua }})
{% endif %}
help({{ (long_description or short_description)|textwrap(72)|join|lua }})
{% endblock %}

{% block provides %}
{% for name in provides %}
family({{ name|lua }})
{% endfor %}
{% for path in unlocked_paths %}
prepend_path("MODULEPATH", {{ path|lua }})
{% endfor %}
{% if has_conditional_modifications %}
{% for name in missing %}
local {{ name }}_name, {{ name }}_version = os.getenv("LMOD_{{ name|upper }}_NAME"), os.getenv("LMOD_{{ name|upper }}_VERSION")
{% endfor %}
{% for condition, parts in conditionally_unlocked_paths %}
if {{ condition }} then prepend_path("MODULEPATH", pathJoin({{ parts }})) end
{% endfor %}
{% for name in provides %}
setenv("LMOD_{{ name|upper }}_NAME", {{ name_part|lua }})
setenv("LMOD_{{ name|upper }}_VERSION", {{ version_part|lua }})
{% endfor %}
{% endif %}
{% endblock %}
{% block autoloads %}
{% for name in autoload %}
depends_on({{ name|lua }})
{% endfor %}
{% endblock %}
{% block prerequisite %}
{% for name in prerequisites %}
prereq({{ name|lua }})
{% endfor %}
{% endblock %}
{% block conflict %}
{% for name in conflicts %}
conflict({{ name|lua }})
{% endfor %}
{% endblock %}
{% block environment %}
{% for kind, change in environment_modifications %}
{% if kind == "SetEnv" %}
setenv({{ change.name|lua }}, {{ change.value|lua }})
{% elif kind == "UnsetEnv" %}
unsetenv({{ change.name|lua }})
{% else %}
{{ "prepend" if kind == "PrependPath" else "remove" if kind == "RemovePath" else "append" }}_path({{ change.name|lua }}, {{ change.value|lua }}, {{ change.separator|lua }})
{% endif %}
{% endfor %}
{% if has_manpath_modifications %}
-- The empty entry keeps the system's manual pages.
append_path("MANPATH", "", ":")
{% endif %}
{% endblock %}

{% block footer %}
{{ footer }}
{% endblock %}
