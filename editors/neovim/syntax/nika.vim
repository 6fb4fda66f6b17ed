" YAML, with the expressions inside ${{ }}.

if exists('b:current_syntax')
  finish
endif
runtime! syntax/yaml.vim

syntax region nikaExpression matchgroup=nikaDelimiter start=/\\\@1<!\${{/ end=/}}/ oneline
      \ containedin=yamlPlainScalar,yamlFlowString,yamlBlockString,yamlFlowMapping,yamlFlowCollection
      \ contains=nikaString,nikaNumber,nikaConstant,nikaOperator,nikaFunction
syntax match nikaString /'\%([^'\\]\|\\.\)*'\|"\%([^"\\]\|\\.\)*"/ contained
syntax match nikaNumber /\<\d\+\%(\.\d\+\)\=\>/ contained
syntax match nikaOperator /[=!<>]=\=\|&&\|||\|[?:]\|\<in\>/ contained
syntax match nikaFunction /\<\h\w*\ze(/ contained
syntax keyword nikaConstant true false null contained

highlight default link nikaExpression Identifier
highlight default link nikaDelimiter Special
highlight default link nikaString String
highlight default link nikaNumber Number
highlight default link nikaOperator Operator
highlight default link nikaFunction Function
highlight default link nikaConstant Constant

let b:current_syntax = 'nika'
