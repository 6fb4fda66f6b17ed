;;; holdpoint-test.el --- Scenarios for real Emacs  -*- lexical-binding: t; -*-

;;; Commentary:

;; Each is run by emacs.test.ts, in a scratch project.

;;; Code:

(require 'cl-lib)
(require 'ert)
(require 'flymake)
(require 'holdpoint)

(defvar dap-debug-template-configurations)
(declare-function dap--cur-session "ext:dap-mode")
(declare-function dap--debug-session-active-frame "ext:dap-mode")
(declare-function dap-breakpoint-add "ext:dap-mode")
(declare-function dap-continue "ext:dap-mode")
(declare-function dap-debug "ext:dap-mode")
(declare-function dap-next "ext:dap-mode")
(declare-function dape "ext:dape")
(declare-function dape--config-eval "ext:dape")
(declare-function dape--live-connection "ext:dape")
(declare-function dape-continue "ext:dape")
(declare-function eglot "ext:eglot")

(defmacro holdpoint-test-await (form)
  "Handle output from processes until FORM holds."
  `(let ((deadline (time-add nil 90)))
     (while (and (not ,form) (time-less-p nil deadline))
       (accept-process-output nil 0.05))
     (should ,form)))

(defun holdpoint-test-find (text)
  "Move to the start of TEXT, and return the face there."
  (goto-char (point-min))
  (search-forward text)
  (goto-char (match-beginning 0))
  (let ((face (get-text-property (point) 'face)))
    (or (car-safe face) face)))

(defun holdpoint-test-approve ()
  "Approve the example's gate once it waits, having seen what it releases."
  (holdpoint-test-await (= 1 (length (holdpoint--gates))))
  (cl-letf (((symbol-function 'completing-read)
             (lambda (&rest _)
               (with-current-buffer "*holdpoint gate*"
                 (holdpoint-test-find ">> out/announcements.md"))
               "approve")))
    (holdpoint-answer))
  (holdpoint-test-await (not (get-buffer-process "*holdpoint*")))
  (holdpoint-test-await
   (cl-find "\"door\"" (process-lines "holdpoint" "trace" "show" "--json") :test #'string-search)))

(defun holdpoint-test-await-success ()
  "Wait until the latest run has succeeded."
  (holdpoint-test-await
   (string-prefix-p "success" (car (last (process-lines "holdpoint" "trace" "ls"))))))

(defun holdpoint-test-stopped-at-p (task)
  "Whether dap-mode is stopped at TASK of the example."
  (when-let* ((session (dap--cur-session))
              (frame (dap--debug-session-active-frame session)))
    (with-current-buffer "announce.nika"
      (holdpoint-test-find (format "  %s:" task))
      (= (gethash "line" frame) (line-number-at-pos)))))

(ert-deftest holdpoint-language ()
  (find-file "announce.nika")
  (should (eq major-mode 'holdpoint-nika-mode))
  (font-lock-ensure)
  (should (eq (holdpoint-test-find "Drafts a") 'font-lock-comment-face))
  (should (eq (holdpoint-test-find "infer:") 'font-lock-keyword-face))
  (should (eq (holdpoint-test-find "is out today") 'font-lock-string-face))
  (should (eq (holdpoint-test-find "inputs.version") 'font-lock-preprocessor-face))

  (require 'eglot)
  (find-file "broken.nika")
  (call-interactively #'eglot)
  (holdpoint-test-await (progn (flymake-start) (flymake-diagnostics)))
  (should (string-match-p "nowhere" (mapconcat #'flymake-diagnostic-text (flymake-diagnostics) " "))))

(ert-deftest holdpoint-run ()
  (find-file "announce.nika")
  (holdpoint-run '("version=2.0 beta"))
  (holdpoint-test-approve)
  (holdpoint-test-await-success))

(ert-deftest holdpoint-inert ()
  (holdpoint--show `((task . "ask") (digest . ,(make-string 64 ?0)) (message . "Go\u202e?")
                     (releases . [((task . "act") (call . ((shell . "rm\u2066"))))])))
  (with-current-buffer "*holdpoint gate*"
    (holdpoint-test-find "Go\\u202e?")
    (holdpoint-test-find "rm\\u2066")))

(ert-deftest holdpoint-dap-mode ()
  (require 'dap-ui)
  (find-file "announce.nika")
  (holdpoint-test-find "  draft:")
  (dap-breakpoint-add)
  (dap-debug (copy-tree (cdr (assoc "Holdpoint: Debug this workflow" dap-debug-template-configurations))))
  (holdpoint-test-await (holdpoint-test-stopped-at-p "draft"))
  (call-interactively #'dap-next)
  (holdpoint-test-await (holdpoint-test-stopped-at-p "approve"))
  (call-interactively #'dap-continue)
  (holdpoint-test-approve)
  (holdpoint-test-await (holdpoint-test-stopped-at-p "approve"))
  (should-not (file-exists-p "out/announcements.md"))
  (call-interactively #'dap-continue)
  (holdpoint-test-await-success))

(ert-deftest holdpoint-dape ()
  (require 'dape)
  (find-file "announce.nika")
  (dape (dape--config-eval 'holdpoint nil))
  (holdpoint-test-approve)
  (holdpoint-test-await (dape--live-connection 'stopped t))
  (should-not (file-exists-p "out/announcements.md"))
  (call-interactively #'dape-continue)
  (holdpoint-test-await-success))

(ert-deftest holdpoint-dape-exit ()
  (require 'dape)
  (find-file "announce.nika")
  (dape (dape--config-eval 'holdpoint nil))
  (holdpoint-test-await (dape--live-connection 'stopped t)))

;;; holdpoint-test.el ends here
