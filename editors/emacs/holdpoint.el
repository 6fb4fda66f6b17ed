;;; holdpoint.el --- Edit and debug Nika workflows  -*- lexical-binding: t; -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "28.1"))
;; Keywords: languages, tools
;; SPDX-License-Identifier: Apache-2.0

;;; Commentary:

;; `holdpoint-nika-mode' edits Nika workflows.  Eglot, dape and dap-mode each
;; learn of the `holdpoint' binary when they load, and none is required.
;; `holdpoint-answer' answers a gate, whichever debugger or process waits at it.

;;; Code:

(require 'comint)
(require 'let-alist)
(require 'project)
(require 'subr-x)

(defgroup holdpoint nil
  "Edit and debug Nika workflows."
  :group 'languages)

(defcustom holdpoint-program "holdpoint"
  "The Holdpoint binary."
  :type 'string
  :risky t)

(defun holdpoint-root ()
  "Return the folder in which runs start and keep their journals."
  (let ((project (project-current)))
    (expand-file-name (if project (project-root project) default-directory))))

;;;; The mode

(defvar holdpoint-nika-mode-syntax-table
  (let ((table (make-syntax-table)))
    (modify-syntax-entry ?# "<" table)
    (modify-syntax-entry ?\n ">" table)
    ;; In YAML a quote may stand alone in plain text.
    (modify-syntax-entry ?\" "." table)
    table))

(defconst holdpoint--keywords
  '(("^[ \t]*\\(?:- +\\)?\\(infer\\|exec\\|invoke\\|agent\\):" 1 font-lock-keyword-face)
    ("^[ \t]*\\(?:- +\\)?\\([[:alnum:]_-]+\\):\\(?: \\|$\\)" 1 font-lock-variable-name-face)
    ("\"\\(?:[^\"\\\n]\\|\\\\.\\)*\"" . font-lock-string-face)
    (": +\\(true\\|false\\|null\\|-?[0-9.]+\\) *$" 1 font-lock-constant-face)
    ("\\${{.*?}}" 0 (unless (nth 4 (syntax-ppss)) 'font-lock-preprocessor-face) prepend)))

(defvar holdpoint-nika-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "C-c C-a") #'holdpoint-answer)
    (define-key map (kbd "C-c C-c") #'holdpoint-run)
    map))

;;;###autoload
(define-derived-mode holdpoint-nika-mode prog-mode "Nika"
  "Major mode for Nika workflows."
  (setq-local comment-start "# "
              indent-tabs-mode nil
              tab-width 2
              indent-line-function #'indent-relative
              electric-indent-inhibit t
              font-lock-defaults '(holdpoint--keywords)
              ;; A hash begins a comment only after a space, and not inside quotes.
              syntax-propertize-function
              (syntax-propertize-rules
               ("[^ \t\n]\\(#\\)" (1 "."))
               ("\\(?:[:,-] +\\|\\[ *\\)\\(\"\\)\\(?:[^\"\\\n]\\|\\\\.\\)*\\(\"\\)"
                (1 "\"") (2 "\"")))))

;;;###autoload
(add-to-list 'auto-mode-alist '("\\.nika\\(?:\\.ya?ml\\)?\\'" . holdpoint-nika-mode))

;;;; Runs and gates

(defun holdpoint--start (&rest args)
  "Run the binary with ARGS, in a buffer where it can ask questions."
  (let* ((default-directory (holdpoint-root))
         (buffer (generate-new-buffer "*holdpoint*")))
    (apply #'make-comint-in-buffer "holdpoint" buffer holdpoint-program nil args)
    (display-buffer buffer)))

;;;###autoload
(defun holdpoint-run (inputs)
  "Run this buffer's workflow with INPUTS, a list of NAME=VALUE strings.
Interactively, a prefix argument asks for them."
  (interactive (list (and current-prefix-arg
                          (split-string-shell-command (read-string "Inputs (NAME=VALUE ...): ")))))
  (save-buffer)
  (apply #'holdpoint--start "run" buffer-file-name
         (mapcar (lambda (pair) (concat "--var=" pair)) inputs)))

(defun holdpoint--gates ()
  "Return the gates that wait in this project, as alists."
  (let ((default-directory (holdpoint-root)))
    (with-temp-buffer
      (let ((coding-system-for-read 'utf-8))
        (unless (eql 0 (call-process holdpoint-program nil t nil "gates" "--json"))
          (user-error "%s" (string-trim (buffer-string)))))
      (goto-char (point-min))
      (json-parse-buffer :object-type 'alist))))

(defun holdpoint--inert (text)
  "Return TEXT with the marks that would reorder a line written as escapes."
  (replace-regexp-in-string "[\u202a-\u202e\u2066-\u2069]"
                            (lambda (mark) (format "\\u%04x" (string-to-char mark)))
                            text t t))

(defun holdpoint--pick (gates)
  "Ask for one of GATES, a vector, unless there is only one."
  (let ((named (mapcar (lambda (gate)
                         (let-alist gate
                           (cons (format "%s %s: %s" (substring .digest 0 12) .task
                                         (holdpoint--inert .message))
                                 gate)))
                       gates)))
    (or (cdr (if (cdr named) (assoc (completing-read "Gate: " named nil t) named) (car named)))
        (user-error (if named "No gate was chosen" "No run is waiting for an answer")))))

(defun holdpoint--show (gate)
  "Display the question of GATE and the exact actions that it releases."
  (with-output-to-temp-buffer "*holdpoint gate*"
    (let-alist gate
      (princ (format "%s · ticket %s\n" .task (substring .digest 0 12)))
      (dolist (line (split-string (holdpoint--inert .message) "\r?\n"))
        (princ (format "│ %s\n" line)))
      (dolist (action (append .releases nil))
        (let-alist action
          (princ (format "\nreleases %s\n  %s\n" .task
                         (holdpoint--inert
                          (if (eq .call :null)
                              .summary
                            (decode-coding-string (json-serialize .call) 'utf-8))))))))))

(defun holdpoint--read-answer (gate)
  "Ask the question of GATE, and return the answer as text."
  (let-alist gate
    (if (equal .mode "input")
        (read-string (format "%s: " .task))
      (let* ((choices (if (equal .mode "confirm") '("approve" "deny") (append .choices nil)))
             (choice (completing-read (format "%s: " .task) choices nil t)))
        (if (member choice choices) choice (user-error "Nothing was answered"))))))

;;;###autoload
(defun holdpoint-answer ()
  "Show a gate that waits in this project, and answer it.
A debugger that is stopped there stays stopped.  A parked run goes on."
  (interactive)
  (let* ((gate (holdpoint--pick (holdpoint--gates)))
         (answer (save-window-excursion
                   (holdpoint--show gate)
                   (holdpoint--read-answer gate))))
    (holdpoint--start "answer" "--" (alist-get 'digest gate) answer)))

;;;; Eglot, dape and dap-mode

(defvar eglot-server-programs)
(defvar dape-configs)
(declare-function dap-register-debug-provider "ext:dap-mode")
(declare-function dap-register-debug-template "ext:dap-mode")

(put 'holdpoint-nika-mode 'eglot-language-id "nika")

(defun holdpoint--language-server (&rest _)
  "Return the command that starts the language server."
  (list holdpoint-program "lsp"))

(defun holdpoint--dap-mode-provider (configuration)
  "Fill in what a dap-mode CONFIGURATION leaves out."
  (append configuration
          (list :dap-server-path (list holdpoint-program "dap"))
          (unless (plist-get configuration :cwd) (list :cwd (holdpoint-root)))))

(defun holdpoint--park-runs ()
  "End the input of each debug adapter, which parks its run.
As Emacs exits, dape would terminate the session, and so cancel the run."
  (dolist (process (process-list))
    (when (and (equal (process-command process) (list holdpoint-program "dap"))
               (process-live-p process))
      (process-send-eof process)
      (while (and (process-live-p process) (accept-process-output process 5))))))

(add-hook 'kill-emacs-hook #'holdpoint--park-runs -10)

(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '(holdpoint-nika-mode . holdpoint--language-server)))

(with-eval-after-load 'dape
  (pcase-dolist (`(,name . ,subject)
                 '((holdpoint-attach :request "attach" :run "latest")
                   (holdpoint-replay :request "launch" :replay "latest")
                   (holdpoint-resume :request "launch" :resume "latest")
                   (holdpoint :request "launch" :workflow buffer-file-name)))
    (add-to-list 'dape-configs
                 `(,name modes (holdpoint-nika-mode) command holdpoint-program command-args ("dap")
                         command-cwd holdpoint-root :type "holdpoint" :cwd holdpoint-root
                         ,@subject))))

(with-eval-after-load 'dap-mode
  (dap-register-debug-provider "holdpoint" #'holdpoint--dap-mode-provider)
  (pcase-dolist (`(,name . ,subject)
                 '(("Holdpoint: Attach to the latest run" :request "attach" :run "latest")
                   ("Holdpoint: Replay the latest run" :request "launch" :replay "latest")
                   ("Holdpoint: Resume the latest run" :request "launch" :resume "latest")
                   ("Holdpoint: Debug this workflow" :request "launch" :workflow "${file}")))
    (dap-register-debug-template name `(:type "holdpoint" :name ,name ,@subject))))

(provide 'holdpoint)

;;; holdpoint.el ends here
